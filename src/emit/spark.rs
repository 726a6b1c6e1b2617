//! What is Spark's own in a kernel file: the functions of each loop, and the calls that reach them.

use super::dialect::{CUDA, Dialect};
use super::layout::{directive_text, line_comment, list};
use super::precedence::Precedence::Postfix;
use super::printer::Printer;
use crate::Options;
use crate::c_dialect::{CDialect, KernelCompiler};
use crate::ir::code::{Cluster, Helper, Step, Value};
use crate::ir::device::{Device, TaskLoop};
use crate::sema::types::Type;
use crate::source::{decode, string_literal};
use crate::spark_files::{LIBRARY_FLAGS, SOURCE_FLAGS, SOURCE_NAME};
use askama::Template;

pub const DIALECT: Dialect = Dialect {
    kernel: "static void",
    function: "static ",
    coordinates: [("0u", Postfix), ("1u", Postfix), ("0u", Postfix), ("1u", Postfix)],
    grid: [("0LL", Postfix), ("1LL", Postfix)],
    thread_in_grid: ("0LL", Postfix),
    ..CUDA
};

#[derive(Template)]
#[template(path = "spark_loop.txt")]
struct LoopText {
    directive: String,
    name: String,
    signature: String,
    body: String,
    reach_name: String,
    reach_signature: String,
    reach: String,
}

impl Printer<'_> {
    pub fn cluster_call(&mut self, call: Cluster, values: &[Value]) -> String {
        let mut arguments: Vec<String> = values.iter().map(|each| self.argument(each)).collect();
        let name = match call {
            Cluster::Spread(position) => {
                let task = &self.common.device.loops[position];
                let implicits = task.body.implicits.keys().filter_map(|implicit| self.implicits?.get(implicit));
                arguments.extend(implicits.map(|&variable| self.name(variable).to_owned()));
                arguments.insert(0, self.write_loop(task));
                return list("o2c_spread(", &arguments, ")", 8);
            }
            Cluster::NameSpan(variable) => {
                self.declare(variable);
                return format!("const o2c_span {} = {}", self.name(variable), arguments[0]);
            }
            Cluster::Anywhere => return "o2c_anywhere".into(),
            Cluster::Convert(integer) => &format!("o2c_as<{}>", self.writer.declare(&Type::integer(integer), "")),
            Cluster::Iterations => "o2c_iterations",
            Cluster::Reducing => "o2c_reducing",
            Cluster::SplitIf => "o2c_split_if",
            Cluster::KeepPartial => "o2c_keep_partial",
            Cluster::TakePartial => "o2c_take_partial",
            Cluster::PartialCount => "o2c_partial_count",
            Cluster::Between => "o2c_between",
            Cluster::Reads => "O2C_READS",
            Cluster::Writes => "O2C_WRITES",
            Cluster::ReadsPart => "O2C_READS_PART",
            Cluster::WritesPart => "O2C_WRITES_PART",
            Cluster::TouchEverything => "o2c_touch_everything",
        };
        format!("{name}({})", arguments.join(", "))
    }

    /// Puts the loop's functions above the piece at hand, and gives the name of the first.
    fn write_loop(&self, task: &TaskLoop) -> String {
        let (program, writer) = (self.program, self.writer);
        let tokens = program.ast.stmt(task.stmt).tokens;
        let function = program.ast.functions.iter().find(|(_, function)| function.tokens.contains(tokens));
        let function = function.and_then(|(id, _)| program.function_symbol(id)).map_or("region", |it| program.name(it));
        let name = writer.names.global(&format!("{function}_loop"));
        let reach_name = writer.names.global(&format!("{name}_reach"));
        let outer_bounds = writer.bounds.borrow().clone();
        let print = |name: &str, steps: &[Step]| {
            let mut printer = Printer::new(self.common, writer, writer.names.scope(&[tokens]));
            printer.implicits = Some(&task.body.implicits);
            let variables = task.parameters.iter().chain(task.body.implicits.values());
            let declare = |&variable| {
                let declaration = printer.declare(variable);
                if let Some(&(length, _)) = task.bounds.iter().find(|bound| bound.1 == variable) {
                    writer.set_bound(length, printer.name(variable).into());
                }
                declaration
            };
            let parameters: Vec<String> = variables.map(declare).collect();
            (list(&format!("static void {name}("), &parameters, ")", 0), printer.body(steps))
        };
        let (signature, body) = print(&name, &task.body.steps);
        let (reach_signature, reach) =
            print(&reach_name, &[&task.reach[..], &variables_touched(self.common.device, task)].concat());
        writer.bounds.replace(outer_bounds);
        let directive = line_comment(&directive_text(self.common.host, task.directive));
        let text = LoopText { directive, name: name.clone(), signature, body, reach_name, reach_signature, reach };
        writer.above.borrow_mut().push_str(&format!("{text}\n\n"));
        name
    }
}

/// Which of the device's own variables a loop uses is known only when all its callees are.
fn variables_touched(device: &Device, task: &TaskLoop) -> Vec<Step> {
    let variables = task.body.implicits.values().filter(|&&variable| device.variables[variable].ty.is_pointer());
    let anywhere = || Helper::Cluster(Cluster::Anywhere).of([]);
    let touch = |&variable| {
        Helper::Cluster(Cluster::Writes).of([Value::Variable(variable), anywhere(), Value::Int(1), Value::Int(1)])
    };
    variables.map(touch).map(Step::Do).collect()
}

/// The last line of a kernel file. The name is quoted once for the assembler and once for C++.
pub fn embedding(options: &Options) -> String {
    format!("O2C_EMBED_LIBRARY({})\n", string_literal(&string_literal(&(stem(options) + ".so"))))
}

/// The commands that make the library and the kernels' object, and the words that then join the host file.
pub fn build_steps(options: &Options) -> (String, Vec<String>) {
    let (kernels, stem) = (decode(&options.output_name), stem(options));
    let runtime = format!("{}{SOURCE_NAME}", &kernels[..kernels.rfind('/').map_or(0, |at| at + 1)]);
    let (library, object) = (format!("{stem}.so"), format!("{stem}.o"));
    let dialect = CDialect::read(&options.build_options).options(KernelCompiler::Gnu);
    let dialect: Vec<&str> = dialect.iter().map(String::as_str).collect();
    let source = [SOURCE_FLAGS, &dialect, &["-x", "c++", &kernels]].concat();
    let first = [&["cc"], LIBRARY_FLAGS, &source, &["-x", "c", &runtime, "-lm", "-o", &library]].concat();
    let second = [&["cc", "-c"], &source[..], &["-o", &object]].concat();
    (format!("{} && {} && ", shell_words::join(first), shell_words::join(second)), vec![object, runtime])
}

fn stem(options: &Options) -> String {
    let name = decode(&options.output_name);
    name.rsplit_once('.')
        .filter(|(_, extension)| !extension.contains('/'))
        .map_or(name.clone(), |(stem, _)| stem.into())
}
