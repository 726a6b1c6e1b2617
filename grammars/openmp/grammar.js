// The shape of an OpenMP directive. Its words are looked up in src/syntax/openmp, so that a misspelt
// one can be named, and an argument that is a C expression or type goes on to the C grammar.
// In the shadow text `x` is any word and `0` any token that does not shape a directive.

module.exports = grammar({
  name: 'omp2cuda_openmp',
  extras: _ => [' '],

  rules: {
    // The words of the directive's name have the shape of clauses too.
    directive: $ => repeat(seq($.clause, optional(','))),
    clause: $ => seq($.word, optional($.parentheses)),

    parentheses: $ => bracketed($, '(', ')'),
    brackets: $ => bracketed($, '[', ']'),
    braces: $ => bracketed($, '{', '}'),

    argument: $ => prec.right(repeat1(choice($.word, $.other, $.parentheses, $.brackets, $.braces, $.choice))),
    // The colon of `?:` ends no modifier.
    choice: $ => seq('?', repeat(choice($.argument, ',')), ':'),

    word: _ => 'x',
    other: _ => '0',
  },
});

// Commas part arguments, and colons part lists of them: `(always, to: a, b)`.
function bracketed($, open, close) {
  return seq(open, repeat(choice($.argument, ',', ':')), close);
}
