//! The helpers that OpenCL kernels call. The language has no templates, so each helper is rendered from
//! `templates/opencl/` for the address spaces and types that a file uses.

use askama::Template;
use indexmap::IndexMap;
use std::cell::RefCell;
use std::fmt;

/// The text of each helper in use, by its name, after those that it needs.
#[derive(Default)]
pub struct Library(RefCell<IndexMap<String, String>>);

/// Renders as white space if there is no such helper for these arguments.
#[derive(Template)]
#[template(path = "opencl/helper.cl", escape = "none")]
struct Helper<'a> {
    library: &'a Library,
    helper: &'a str,
    arguments: &'a [&'a str],
    /// With the arguments in it, as in `o2c_swap_global_uint`.
    name: &'a str,
}

impl Helper<'_> {
    fn needs(&self, helper: &str) -> Request<'_> {
        Request { library: self.library, helper: helper.into(), arguments: Vec::new() }
    }
}

/// One helper's mention of another. It prints as that helper's name, and puts the helper first in the file.
struct Request<'a> {
    library: &'a Library,
    helper: String,
    arguments: Vec<String>,
}

impl Request<'_> {
    fn of(mut self, argument: &str) -> Self {
        self.arguments.push(argument.into());
        self
    }
}

impl fmt::Display for Request<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.library.require(&self.helper, &self.arguments.iter().map(String::as_str).collect::<Vec<_>>()))
    }
}

impl Library {
    /// The name of a helper, which the file then defines.
    pub fn require(&self, helper: &str, arguments: &[&str]) -> String {
        let words = arguments.iter().map(|argument| argument.trim_start_matches("o2c_"));
        let name = words.fold(format!("o2c_{helper}"), |name, word| format!("{name}_{word}"));
        if !self.0.borrow().contains_key(&name) {
            let text = Helper { library: self, helper, arguments, name: &name }.to_string();
            self.0.borrow_mut().extend((!text.trim().is_empty()).then(|| (name.clone(), text.trim().into())));
        }
        name
    }

    pub fn has(&self, helper: &str) -> bool {
        self.0.borrow().contains_key(&format!("o2c_{helper}"))
    }

    /// Pragmas come first, since any other helper may need them.
    pub fn text(&self) -> String {
        let helpers = self.0.borrow();
        let (pragmas, others): (Vec<&str>, Vec<&str>) =
            helpers.values().map(String::as_str).partition(|text| text.starts_with("#pragma"));
        format!("{}\n\n{}", pragmas.join("\n"), others.join("\n\n"))
    }
}

pub fn offers(helper: &str, arguments: &[&str]) -> bool {
    let library = Library::default();
    let name = library.require(helper, arguments);
    library.0.borrow().contains_key(&name)
}

fn is_real(ty: &str) -> bool {
    matches!(ty.trim_start_matches('u'), "bool" | "char" | "short" | "int" | "long" | "float" | "double")
}

/// The unsigned type of the same size.
fn unsigned(ty: &str) -> &'static str {
    match ty {
        "bool" | "char" | "uchar" => "uchar",
        "short" | "ushort" => "ushort",
        "int" | "uint" | "float" => "uint",
        _ => "ulong",
    }
}
