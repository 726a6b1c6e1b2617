// GNU C, as an extension of tree-sitter-c. It reads the shadow text of src/syntax/shadow.rs, where
// one word stands for each class of token: `x` for a name, `T` for a typedef name, `int` for any
// basic type, and so on. With typedef names marked the grammar is LR(1), so no tree is a guess.

const C = require('./tree-sitter-c.js');
const { PREC, commaSep, commaSep1 } = C;

module.exports = grammar(C, {
  name: 'omp2cuda_c',
  extras: _ => [' '],
  conflicts: _ => [],
  inline: $ => [$._field_identifier, $._statement_identifier, $._expression_not_binary, $._full_expression, $._initializer],
  supertypes: $ => [$.expression, $.statement],

  rules: {
    // One file-scope item, or a fragment after a word that says what to expect.
    translation_unit: $ => choice(
      $.function_definition,
      $.declaration,
      alias($._implicit_declaration, $.declaration),
      seq('@statements', repeat($.statement)),
      seq('@expression', choice($._full_expression, $.initializer_list)),
      seq('@parameter', $.parameter_declaration),
    ),

    // Declarations

    function_definition: $ => seq(
      optional($.specifiers),
      field('declarator', $._declarator),
      repeat($.declaration),
      field('body', $.compound_statement),
    ),
    declaration: $ => seq($.specifiers, commaSep($.init_declarator), ';'),
    _implicit_declaration: $ => seq(commaSep1($.init_declarator), ';'),
    init_declarator: $ => seq(
      field('declarator', $._declarator),
      optional(seq('=', field('value', $._initializer))),
    ),
    _initializer: $ => choice($.expression, $.initializer_list),

    specifiers: $ => repeat1(choice(
      'static', 'const', 'int', 'T', $.struct_specifier, $.enum_specifier, $.typeof_specifier,
    )),
    typeof_specifier: $ => seq('typeof', '(', choice($._full_expression, $.type_descriptor), ')'),
    struct_specifier: $ => prec.right(seq('struct', tagged($, $.field_declaration_list))),
    field_declaration_list: $ => seq('{', repeat(seq(optional($.field_declaration), ';')), optional($.field_declaration), '}'),
    field_declaration: $ => seq($.specifiers, commaSep($.field_declarator)),
    field_declarator: $ => choice(
      field('declarator', $._declarator),
      seq(optional(field('declarator', $._declarator)), ':', field('width', $.expression)),
    ),
    enum_specifier: $ => prec.right(seq('enum', tagged($, $.enumerator_list))),
    enumerator_list: $ => seq('{', commaSep($.enumerator), optional(','), '}'),

    _declarator: $ => choice(
      $.identifier, $.pointer_declarator, $.array_declarator, $.function_declarator, $.parenthesized_declarator,
    ),
    pointer_declarator: $ => seq('*', repeat('const'), field('declarator', $._declarator)),
    array_declarator: $ => prec(1, seq(field('declarator', $._declarator), field('suffix', $.array_length))),
    function_declarator: $ => prec(1, seq(
      field('declarator', $._declarator),
      field('suffix', choice($.parameter_list, $.identifier_list)),
    )),
    parenthesized_declarator: $ => seq('(', field('declarator', $._declarator), ')'),

    abstract_pointer_declarator: $ => prec.right(seq('*', repeat('const'), optional(field('declarator', $._abstract_declarator)))),
    abstract_array_declarator: $ => abstract($, $.array_length),
    abstract_function_declarator: $ => abstract($, $.parameter_list),
    abstract_parenthesized_declarator: $ => seq('(', field('declarator', $._abstract_declarator), ')'),

    array_length: $ => seq('[', repeat(choice('const', 'static')), optional(choice($.expression, '*')), ']'),
    parameter_list: $ => seq('(', commaSep(choice($.parameter_declaration, '...')), ')'),
    identifier_list: $ => seq('(', commaSep1($.identifier), ')'),
    parameter_declaration: $ => seq(
      $.specifiers,
      optional(field('declarator', choice($._declarator, $._abstract_declarator))),
    ),
    type_descriptor: $ => seq($.specifiers, optional(field('declarator', $._abstract_declarator))),

    // Statements. A missing body is accepted here so that the fault can be named.

    statement: $ => choice(
      $.declaration, $.compound_statement, $.expression_statement, $.if_statement, $.switch_statement,
      $.do_statement, $.while_statement, $.for_statement, $.return_statement, $.break_statement,
      $.continue_statement, $.goto_statement, $.labeled_statement, $.case_statement,
      $.construct, $.standalone_directive, $.opaque_statement,
    ),
    compound_statement: $ => seq('{', repeat($.statement), '}'),
    switch_statement: $ => seq('switch', field('condition', $.parenthesized_expression), field('body', $.statement)),
    _for_statement_body: $ => seq(
      field('initializer', choice($.declaration, $.expression_statement)),
      optional(field('condition', $._full_expression)),
      ';',
      optional(field('update', $._full_expression)),
    ),
    labeled_statement: $ => prefix($, $.identifier, ':'),
    case_statement: $ => prefix($, choice(
      seq('case', field('value', $.expression), optional(seq('...', field('last', $.expression)))),
      'default',
    ), ':'),
    construct: $ => prefix($, '@construct'),
    standalone_directive: _ => '@standalone',
    opaque_statement: _ => '@opaque_statement',

    // Expressions

    _full_expression: $ => choice($.expression, $.comma_expression),
    _expression_not_binary: $ => choice(
      $.identifier, $.number_literal, $.char_literal, $.string_literal, $.parenthesized_expression,
      $.conditional_expression, $.assignment_expression, $.unary_expression, $.update_expression,
      $.cast_expression, $.sizeof_expression, $.generic_expression, $.subscript_expression,
      $.call_expression, $.field_expression, $.compound_literal_expression, $.offsetof_expression,
      $.va_arg_expression, $.types_compatible_expression, $.array_section, $.shape_expression,
      $.label_address, $.opaque_expression,
    ),
    comma_expression: $ => seq($._full_expression, ',', $.expression),
    assignment_expression: $ => prec.right(PREC.ASSIGNMENT, seq($.expression, choice('=', '+='), $.expression)),
    unary_expression: $ => prec.right(PREC.UNARY, seq(choice('!', '-', '+', '*', '&', '++'), $.expression)),
    update_expression: $ => prec(PREC.CALL, seq($.expression, '++')),
    sizeof_expression: $ => prec(PREC.SIZEOF, seq('sizeof', choice($.expression, seq('(', $.type_descriptor, ')')))),
    subscript_expression: $ => prec(PREC.SUBSCRIPT, seq($.expression, '[', $._full_expression, ']')),
    argument_list: $ => seq('(', commaSep($.expression), ')'),
    generic_expression: $ => seq('_Generic', '(', $.expression, ',', commaSep1($.generic_association), ')'),
    generic_association: $ => seq(choice(field('type', $.type_descriptor), 'default'), ':', field('value', $.expression)),
    offsetof_expression: $ => seq(
      'offsetof', '(', $.type_descriptor, ',', $.identifier, repeat(choice($.field_designator, $.subscript_designator)), ')',
    ),
    va_arg_expression: $ => seq('va_arg', '(', $.expression, ',', $.type_descriptor, ')'),
    types_compatible_expression: $ => seq('compatible', '(', $.type_descriptor, ',', $.type_descriptor, ')'),
    label_address: $ => seq('&&', $.identifier),
    opaque_expression: _ => '@opaque_expression',

    // OpenMP's additions to expressions.
    array_section: $ => prec(PREC.SUBSCRIPT, seq(
      field('base', $.expression),
      '[', optional(field('lower', $.expression)),
      ':', optional(field('length', $.expression)),
      optional(seq(':', optional(field('stride', $.expression)))), ']',
    )),
    shape_expression: $ => prec(PREC.CAST, seq('(', repeat1(seq('[', $.expression, ']')), ')', $.expression)),

    identifier: _ => /x/,
    number_literal: _ => '0',
    char_literal: _ => '\'',
    string_literal: _ => '"',
  },
});

function tagged($, body) {
  const name = field('name', $.identifier);
  return choice(seq(name, optional(field('body', body))), field('body', body));
}

function abstract($, suffix) {
  return prec(1, seq(optional(field('declarator', $._abstract_declarator)), field('suffix', suffix)));
}

function prefix($, ...head) {
  return prec.right(seq(...head, optional(field('body', $.statement))));
}
