//! A construct's list of maps: an array, or with iterators and mappers a list that loops fill.

use super::maps::flags;
use super::{Glue, Lines};
use crate::emit::layout::list;
use crate::emit::names::Scope;
use crate::emit::precedence::Precedence;
use crate::offload::mappers::Items;
use crate::syntax::walk::Node;

pub(super) struct List {
    /// None if it is empty.
    pub name: Option<String>,
    /// None if it is an `o2c_map_list`.
    length: Option<usize>,
}

impl List {
    /// Declares an array.
    pub fn of(items: &[String], base: &str, scope: &mut Scope, lines: &mut Lines) -> Self {
        let name = (!items.is_empty()).then(|| scope.fresh(base));
        if let Some(name) = &name {
            lines.line(&list(&format!("o2c_map {name}[] = {{"), items, "};", lines.margin()));
        }
        Self { name, length: Some(items.len()) }
    }

    /// As the two arguments that the runtime takes.
    pub fn arguments(&self) -> String {
        let name = self.name.as_deref().unwrap_or("0");
        self.length.map_or_else(|| format!("{name}.o2c_items, {name}.o2c_length"), |length| format!("{name}, {length}"))
    }

    pub fn item(&self, position: usize) -> String {
        format!(
            "{}{}[{position}]",
            self.name.as_deref().unwrap_or_default(),
            if self.length.is_some() { "" } else { ".o2c_items" }
        )
    }

    /// What must follow its last use.
    pub fn release(&self) -> Option<String> {
        self.name.as_ref().filter(|_| self.length.is_none()).map(|name| format!("o2c_free_list(&{name});"))
    }
}

impl Glue<'_> {
    /// The fixed items come first, and keep their positions.
    pub(super) fn list(
        &mut self,
        fixed: &[String],
        repeated: &[Items],
        base: &str,
        scope: &mut Scope,
        lines: &mut Lines,
    ) -> List {
        let array = List::of(fixed, base, scope, lines);
        if repeated.is_empty() {
            return array;
        }
        let name = scope.fresh(&format!("all_{base}"));
        lines.line(&format!("o2c_map_list {name} = {{0, 0, 0}};"));
        if array.name.is_some() {
            lines.line(&format!("o2c_append(&{name}, {});", array.arguments()));
        }
        self.append(&name, repeated, scope, lines);
        List { name: Some(name), length: None }
    }

    fn append(&mut self, list: &str, all: &[Items], scope: &Scope, lines: &mut Lines) {
        let plain = |items: &Items| if let Items::One(map) = items { Some(self.map(map, &flags(map))) } else { None };
        let mut inner = scope.clone();
        let array = List::of(&all.iter().filter_map(plain).collect::<Vec<_>>(), "items", &mut inner, lines);
        if array.name.is_some() {
            lines.line(&format!("o2c_append(&{list}, {});", array.arguments()));
        }
        for items in all.iter().filter(|items| !matches!(items, Items::One(_))) {
            let (outer, mut scope) = (lines.depth, inner.clone());
            lines.open("{");
            let items = self.open_loop(items, &mut scope, lines);
            self.append(list, items, &scope, lines);
            lines.close_to(outer);
        }
    }

    /// Returns the items inside the loop.
    fn open_loop<'i>(&mut self, items: &'i Items, scope: &mut Scope, lines: &mut Lines) -> &'i [Items] {
        let program = self.program;
        match *items {
            Items::One(_) => &[],
            Items::Iterated { variable, begin, end, step, ref items } => {
                let (name, bound) = (self.writer.name(variable), scope.fresh("end"));
                let ty = &program.symbol(variable).ty;
                let [begin, end] = [begin, end].map(|expr| self.expression(expr, Precedence::Assignment));
                lines.line(&format!(
                    "{} = {end};\n{} = {begin};",
                    self.writer.declare(ty, &bound),
                    self.writer.declare(ty, &name)
                ));
                lines.open(&match step.map(|step| self.expression(step, Precedence::Sum)) {
                    Some(step) => {
                        format!("for (; {step} > 0 ? {name} < {bound} : {name} > {bound}; {name} += {step}) {{")
                    }
                    None => format!("for (; {name} < {bound}; {name}++) {{"),
                });
                items
            }
            Items::Mapped { mapper, variable, ref whole, offset, stride, ref items } => {
                let [all, at, pointer] = ["whole", "at", program.name(variable)].map(|base| scope.fresh(base));
                let ty = program.symbol(variable).ty.pointer_to();
                lines.line(&format!("const o2c_map {all} = {};\no2c_size {at};", self.map(whole, "O2C_ALLOC")));
                lines.open(&format!("for ({at} = {offset}; {at} < {all}.o2c_bytes; {at} += {stride}) {{"));
                let address =
                    format!("({})((const volatile char *){all}.o2c_begin + {at})", self.writer.declare(&ty, ""));
                lines.line(&format!("{} = {address};", self.writer.declare(&ty, &pointer)));
                self.alias(variable, format!("(*{pointer})"), Node::Directive(mapper));
                items
            }
        }
    }
}
