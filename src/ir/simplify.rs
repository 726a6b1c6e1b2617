//! Takes out what a person would not have written: barriers in a row, and one test for each statement.

use super::code::{Step, Value};

/// The end of a kernel is a barrier too.
pub fn kernel(all: Vec<Step>) -> Vec<Step> {
    let mut all = steps(all);
    drop_last_barrier(&mut all);
    all
}

pub fn steps(all: Vec<Step>) -> Vec<Step> {
    let mut result: Vec<Step> = Vec::new();
    for mut step in all {
        if let Step::Block(inner)
        | Step::If(_, inner)
        | Step::Lead(inner)
        | Step::For { body: inner, .. }
        | Step::Closure(.., inner)
        | Step::DoWhile(inner, _) = &mut step
        {
            *inner = steps(std::mem::take(inner));
        }
        if let Step::IfElse(_, then, otherwise) = &mut step {
            (*then, *otherwise) = (steps(std::mem::take(then)), steps(std::mem::take(otherwise)));
        }
        let previous = result.iter().rposition(|earlier| !matches!(earlier, Step::Gap(_)));
        match (previous.map(|at| &mut result[at..]), step) {
            (Some([earlier, ..]), Step::Barrier) if ends_in_barrier(earlier) => {}
            (Some([Step::Lead(earlier), gaps @ ..]), Step::Lead(more)) if !declares(earlier) && !declares(&more) => {
                let moved = gaps.len();
                earlier.extend(gaps.iter().cloned().chain(more));
                result.truncate(result.len() - moved);
            }
            (Some([Step::Declare(variable, value @ None)]), Step::Do(Value::Assign(None, target, initial))) if matches!(*target, Value::Variable(same) if same == *variable) =>
            {
                *value = Some(*initial);
            }
            (_, step) => result.push(step),
        }
    }
    result
}

/// In braces, if the steps declare anything.
pub fn scoped(all: Vec<Step>) -> Vec<Step> {
    let mut all = steps(all);
    if !declares(&all) {
        return all;
    }
    // Outside the braces, a barrier can merge with its neighbours.
    let first = matches!(all.first(), Some(Step::Barrier)).then(|| all.remove(0));
    let last = matches!(all.last(), Some(Step::Barrier)).then(|| all.pop()).flatten();
    first.into_iter().chain([Step::Block(all)]).chain(last).collect()
}

fn declares(all: &[Step]) -> bool {
    all.iter().any(|step| matches!(step, Step::Declare(..) | Step::Share(_) | Step::Declaration(_)))
}

fn ends_in_barrier(step: &Step) -> bool {
    match step {
        Step::Block(inner) => inner.iter().rfind(|step| !matches!(step, Step::Gap(_))).is_some_and(ends_in_barrier),
        _ => matches!(step, Step::Barrier),
    }
}

fn drop_last_barrier(all: &mut Vec<Step>) {
    let Some(last) = all.iter().rposition(|step| !matches!(step, Step::Gap(_))) else { return };
    match &mut all[last] {
        Step::Barrier => drop(all.remove(last)),
        Step::Block(inner) => drop_last_barrier(inner),
        _ => {}
    }
}
