//! Macro replay against the real preprocessor, on seeded random macros.

use crate::audit::{fallbacks, preprocess};
use crate::common::{scratch, write};
use crate::compilers;
use fastrand::Rng;
use omp2cuda::source::{self, ExpansionKind, Source, TokenKind};

const OBJECTS: [&str; 4] = ["A", "B", "C", "AB"];
/// Each with its parameters; the last two are variadic.
const FUNCTIONS: [(&str, &[&str]); 5] =
    [("F", &["p"]), ("G", &["p", "q"]), ("H", &[]), ("V", &["..."]), ("W", &["p", "..."])];

/// `SEEDS` asks for a longer run.
#[test]
fn agrees_with_the_preprocessor() {
    let seeds = std::env::var("SEEDS").map_or(60, |count| count.parse().unwrap());
    let folder = scratch();
    for compiler in compilers() {
        let (mut valid, mut faults) = (0, Vec::new());
        for seed in 0..seeds {
            let text = program(&mut Rng::with_seed(seed));
            // A random paste or call is not always valid C.
            let Ok(unit) = preprocess(&compiler, &write(&folder, "random.c", &text), &[]) else { continue };
            let fault = source::load(&[&unit]).map_or_else(|message| Some(message.title), |source| fault(&source));
            faults.extend(fault.map(|fault| format!("seed {seed}: {fault}\n{text}")));
            valid += 1;
        }
        let shortest = faults.iter().min_by_key(|fault| fault.len());
        assert!(
            faults.is_empty(),
            "{} faults with {}, such as {}",
            faults.len(),
            compiler.display(),
            shortest.unwrap()
        );
        assert!(valid > seeds / 2, "only {valid} programs were valid");
    }
}

fn fault(source: &Source) -> Option<String> {
    if let Some(tokens) = fallbacks(source).next() {
        return Some(format!("fell back at `{}`", source.text(source.span(tokens))));
    }
    let is_in_call = |id| {
        let mut calls = source.expansions.iter().filter(|outer| matches!(outer.kind, ExpansionKind::Call(_)));
        calls.any(|call| call.tokens.holds(id))
    };
    let misplaced = source.tokens.iter().enumerate().find(|&(id, token)| {
        let is_edge = matches!(token.kind, TokenKind::DirectiveStart | TokenKind::DirectiveEnd);
        !token.in_system_header && !is_edge && source.text(token.span) != token.text && !is_in_call(id)
    });
    if let Some((_, token)) = misplaced {
        return Some(format!("`{}` is placed at `{}`", token.text, source.text(token.span)));
    }
    // Replay alone expands a directive; the preprocessor vouches for the same text after it.
    source.tokens.split(|token| token.kind == TokenKind::DirectiveStart).skip(1).find_map(|tokens| {
        // Compilers differ on the spaces that `#` keeps.
        let words: Vec<String> = tokens[1..].iter().map(|token| token.text.replace(' ', "")).collect();
        let (in_directive, in_code) = words.split_at(words.iter().position(|word| word.is_empty())?);
        (in_directive != &in_code[1..]).then(|| format!("a directive gave {in_directive:?} for {in_code:?}"))
    })
}

fn program(rng: &mut Rng) -> String {
    let mut text = String::new();
    for _ in 0..2 {
        for name in OBJECTS {
            text += &format!("#undef {name}\n#define {name} {}\n", phrase(rng, &[], 2));
        }
        for (name, parameters) in FUNCTIONS {
            let names: Vec<&str> = parameters.iter().map(|&p| if p == "..." { "__VA_ARGS__" } else { p }).collect();
            text += &format!("#undef {name}\n#define {name}({}) {}\n", parameters.join(", "), phrase(rng, &names, 2));
        }
        for _ in 0..3 {
            let words = phrase(rng, &[], 3);
            let spread = words.replace(", ", [", ", ",\n  ", ", /* , */ "][rng.usize(..3)]);
            let skipped = ["", "#if 0\nF(\n#endif\n", "\n\n\n\n\n\n\n\n\n\n"][rng.usize(..3)];
            text += &format!("{skipped}#pragma omp unknown {words} ;\n{spread} ;\n");
        }
    }
    text
}

fn phrase(rng: &mut Rng, parameters: &[&str], depth: u32) -> String {
    (0..rng.usize(..4)).map(|_| term(rng, parameters, depth)).collect::<Vec<_>>().join(" ")
}

fn term(rng: &mut Rng, parameters: &[&str], depth: u32) -> String {
    let (function, formals) = FUNCTIONS[rng.usize(..FUNCTIONS.len())];
    let operand = |rng: &mut Rng| rng.choice([parameters, &["A", "B", "x"]].concat()).unwrap();
    let is_variadic = parameters.last() == Some(&"__VA_ARGS__");
    match rng.usize(..14) {
        0..=2 if depth > 0 => {
            let count = if formals.last() == Some(&"...") { rng.usize(1..4) } else { formals.len() };
            let arguments: Vec<String> = (0..count).map(|_| phrase(rng, parameters, depth - 1)).collect();
            format!("{function}({})", arguments.join(", "))
        }
        3 if depth > 0 => format!("({})", phrase(rng, parameters, depth - 1)),
        4 => function.into(),
        5..=7 if !parameters.is_empty() => parameters[rng.usize(..parameters.len())].into(),
        8 if !parameters.is_empty() => format!("#{}", parameters[rng.usize(..parameters.len())]),
        9 if !parameters.is_empty() => format!("{} ## {}", operand(rng), operand(rng)),
        10 if is_variadic => format!("__VA_OPT__({})", phrase(rng, &parameters[..parameters.len() - 1], 0)),
        11 if is_variadic && parameters.len() > 1 => "(x , ## __VA_ARGS__)".into(),
        12 => rng.choice(["1", "+", "-", "\"s\\n\"", "'\"'", "y"]).unwrap().into(),
        _ => rng.choice(OBJECTS).unwrap().into(),
    }
}
