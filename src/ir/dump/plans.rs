//! What the passes rewrite: the host's plans and the kernels'.

use super::{Dump, joined, variant};
use crate::analysis::loops::{CanonicalLoop, Test};
use crate::ir::host::{HostPlan, HostSchedule, HostStep, Point};
use crate::ir::launch::{Base, Check};
use crate::ir::plan::Plan;
use crate::ir::{Mapping, Node, Target};
use crate::offload::construct::{Construct, Last, Private};
use crate::syntax::ast::StmtId;
use la_arena::Arena;

impl Dump<'_> {
    pub fn host(&mut self, plans: &[HostPlan], schedule: &HostSchedule) {
        for plan in plans {
            self.under(format!("host {}", self.at(plan.region.data.stmt)), |this| {
                let maps = plan.region.data.maps.iter();
                let maps: Vec<_> =
                    maps.map(|map| format!("{} {}", map.map_type.spelling(), this.quoted(map.at))).collect();
                this.list("map", maps);
                let fused: Vec<_> =
                    plan.fused.iter().flat_map(|whole| &whole.fused).map(|&(stmt, _)| this.at(stmt)).collect();
                this.list("first try as one kernel:", fused);
                match &plan.unnested {
                    Some(unnested) => this.host_steps(&unnested.steps),
                    None => this.line("launch"),
                }
                this.line(if plan.is_queued { "go on" } else { "wait" });
            });
        }
        for (point, call) in &schedule.calls {
            let (Point::Before(stmt) | Point::After(stmt)) = *point;
            self.line(format!("host {} {}: {}", variant(point).to_lowercase(), self.at(stmt), variant(call)));
        }
    }

    fn host_steps(&mut self, steps: &[HostStep]) {
        for step in steps {
            match step {
                HostStep::Launch(part) => self.line(format!("launch {}", self.at(part.data.stmt))),
                &HostStep::Statement(stmt) => self.line(self.statement(stmt)),
                HostStep::Control(head, inner) => self.under(self.quoted(*head), |this| this.host_steps(inner)),
                HostStep::Declare(symbols) => self.list("declare", self.names(symbols)),
                HostStep::Place(symbols, inner) => {
                    self.under(format!("on the device: {}", joined(self.names(symbols))), |this| {
                        this.host_steps(inner)
                    });
                }
                HostStep::Return(back) => self.line(format!("on the host: {}", self.statement(back.body))),
            }
        }
    }

    pub fn plan(&mut self, plan: &Plan) {
        self.under(format!("kernel {} {}", self.at(plan.region.data.stmt), plan.suffix).trim_end(), |this| {
            plan.checks.iter().for_each(|check| this.line(format!("check {}", this.check(check))));
            this.list("restrict", this.names(&plan.restricted));
            this.list("one fold for", this.names(&plan.folded));
            this.list("team size", plan.team_size.map(|size| size.to_string()));
            this.list("cache", this.names(plan.caches.iter().map(|cache| &cache.base)));
            this.list("library call", plan.library_call.as_ref().map(|call| this.value(&Arena::new(), &call.call)));
            plan.spine.iter().for_each(|construct| this.construct(construct));
            plan.axes().iter().for_each(|axis| this.line(format!("axis {}", this.header(axis))));
            let Some(grid) = &plan.grid else {
                return this.line(this.statement(plan.shared_loop().map_or(plan.body, |shared| shared.body)));
            };
            this.list("preload", this.names(grid.preloads.iter().map(|it| &it.load.0)));
            this.list("bundle", this.names(grid.bundles.iter().map(|bundle| &bundle.base)));
            this.list("bins", this.names(grid.bins.iter().map(|bins| &bins.base)));
            this.under(format!("mapping {}", mapping(&grid.mapping)), |this| this.nodes(&grid.body));
        });
    }

    fn construct(&mut self, construct: &Construct) {
        let copy = |private: &Private| {
            let kind = match private {
                Private { reduction: Some(_), .. } => "reduction",
                Private { last: Last::Iteration | Last::Assignment, .. } => "lastprivate",
                Private { first: true, .. } => "firstprivate",
                _ => "private",
            };
            format!(" {kind}({})", self.program.name(private.symbol))
        };
        self.line(variant(&construct.kind).to_lowercase() + &construct.privates.iter().map(copy).collect::<String>());
    }

    fn check(&self, check: &Check) -> String {
        let base = |base: &Base| match *base {
            Base::Capture(symbol) => self.program.name(symbol).into(),
            Base::Stored(pointer) => self.quoted(self.program.at(pointer)),
        };
        let operands = match check {
            Check::Apart(written, others) => joined([written].into_iter().chain(others).map(base)),
            Check::Disjoint(all) | Check::Present(all) => joined(all.iter().map(|each| {
                let ends = each.span.iter().flatten().map(|end| self.value(&Arena::new(), end));
                format!("{} {}[{}]", if each.is_written { "store" } else { "load" }, base(&each.base), joined(ends))
            })),
            Check::Attached(pointers) => joined(pointers.iter().map(|&pointer| base(&Base::Stored(pointer)))),
            Check::Fits(threads) => threads.to_string(),
            Check::Holds(value) | Check::Fills(value) | Check::LeavesIdle(value) | Check::Occupies(value) => {
                self.value(&Arena::new(), value)
            }
        };
        format!("{}({operands})", variant(check))
    }

    fn nodes(&mut self, nodes: &[Node]) {
        for node in nodes {
            match node {
                &Node::Statement(stmt) => self.line(self.statement(stmt)),
                Node::Comments(_) => {}
                Node::Block(inner) => self.under("block", |this| this.nodes(inner)),
                Node::Branch(_, branches) => self.under("if", |this| this.nodes(branches)),
                Node::Within(inner) => {
                    self.under(format!("within {}", self.header(&inner.header)), |it| it.nodes(&inner.body))
                }
                Node::Loop(inner) => {
                    self.under(format!("for {}", self.header(&inner.header)), |it| it.nodes(&inner.body))
                }
                Node::Carried(inner) => {
                    let names = joined(self.names(inner.recurrences.iter().map(|it| &it.element.base)));
                    self.under(format!("carry {names} through {}", self.header(&inner.header)), |this| {
                        let held = inner.holding.iter().flat_map(|it| &it.arrays);
                        this.list("hold", this.names(held.map(|it| &it.base)));
                        this.line(this.statement(inner.header.body))
                    });
                }
                Node::Lanes(inner) => {
                    let head =
                        format!("lanes share {}", joined(inner.shared.nest.iter().map(|each| self.header(each))));
                    let sums = inner.accumulators.iter().map(|each| match &each.target {
                        Target::Variable(symbol) => symbol,
                        Target::Element(element) => &element.base,
                    });
                    self.under(head, |this| {
                        this.list("accumulate", this.names(sums));
                        this.list("runs of", inner.runs.as_ref().map(|runs| runs.length.to_string()));
                        this.line(this.statement(inner.shared.body));
                    });
                }
                &Node::FirstLane(stmt) => self.line(format!("first lane: {}", self.statement(stmt))),
                Node::MeetLanes => self.line("lanes meet"),
            }
        }
    }

    fn header(&self, each: &CanonicalLoop) -> String {
        let [start, bound] = [each.start, each.bound].map(|expr| self.quoted(self.program.at(expr)));
        let step = each.step.map_or(String::new(), |step| format!(" by {}", self.quoted(self.program.at(step))));
        let word = if each.test == Test::Inclusive { "through" } else { "until" };
        format!("{} from {start} {word} {bound}{step}", self.program.name(each.counter))
    }

    fn statement(&self, stmt: StmtId) -> String {
        self.quoted(self.program.ast.stmt(stmt).tokens)
    }

    pub(super) fn at(&self, stmt: StmtId) -> String {
        self.position(self.program.ast.stmt(stmt).tokens)
    }
}

fn mapping(mapping: &Mapping) -> String {
    let size = match mapping {
        Mapping::Batched(batching) => batching.size,
        &Mapping::Lanes(lanes) => lanes,
        Mapping::Tiles(tiling) => tiling.side(),
        Mapping::Records(records) => records.block,
        Mapping::Runs(runs) => runs.length,
        Mapping::Scan(scan) => scan.tile(),
        _ => return variant(mapping),
    };
    format!("{} of {size}", variant(mapping))
}
