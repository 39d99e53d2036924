//! Writes the method table as TypeScript, and checks that the web client's copy is current.

use std::collections::BTreeMap;

use ts_rs::{Config, TS, TypeVisitor};

use super::{Failure, Hello, Waiting, Welcome, hub::calls, methods};

#[derive(Default)]
pub struct Module {
    types: BTreeMap<String, String>,
    /// The lines of one interface for each sort of method.
    sorts: BTreeMap<String, Vec<String>>,
}

fn config() -> Config {
    Config::new().with_large_int("number")
}

impl TypeVisitor for Module {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        T::visit_generics(self);
        if T::output_path().is_some() && !self.types.contains_key(&T::ident(&config())) {
            let declaration = format!("{}export {}\n", T::docs().unwrap_or_default(), T::decl(&config()));
            self.types.insert(T::ident(&config()), declaration);
            T::visit_dependencies(self);
        }
    }
}

impl Module {
    pub fn method<M: methods::Method<Output: TS> + TS>(&mut self) {
        self.visit::<M>();
        self.visit::<M::Output>();
        let scope = serde_json::to_string(&M::SCOPE).unwrap();
        let params = M::name(&config());
        let output = M::Output::name(&config());
        let line = format!("  \"{}\": {{ scope: {scope}, params: {params}, output: {output} }},\n", M::NAME);
        self.sorts.entry(format!("{:?}Methods", M::SORT)).or_default().push(line);
    }

    pub fn hub_call<C: calls::HubCall<Output: TS> + TS>(&mut self) {
        self.visit::<C>();
        self.visit::<C::Output>();
        let params = C::name(&config());
        let output = C::Output::name(&config());
        let line = format!("  \"{}\": {{ params: {params}, output: {output} }},\n", C::NAME);
        self.sorts.entry("HubCalls".into()).or_default().push(line);
    }
}

#[test]
fn the_web_client_has_the_current_types() {
    let mut module = Module::default();
    module.visit::<Hello>();
    module.visit::<Welcome>();
    module.visit::<Failure>();
    module.visit::<super::delta::Follow>();
    module.visit::<super::delta::Delta>();
    module.visit::<super::terminal::TerminalInput>();
    module.visit::<super::command::CommandInput>();
    module.visit::<super::files::UploadInput>();
    module.visit::<super::browser::WatchInput>();
    module.visit::<super::browser::BrowserInput>();
    module.visit::<super::bulk::ReplyPart>();
    module.visit::<Waiting>();
    module.visit::<super::push::PushMessage>();
    methods::describe(&mut module);
    calls::describe(&mut module);

    let header = "// Generated from src/protocol by `UPDATE=1 cargo test --lib typescript`. Do not edit.\n";
    let sorts = module
        .sorts
        .iter()
        .map(|(sort, lines)| format!("export interface {sort} {{\n{}}}\n", lines.concat()));
    let parts: Vec<_> =
        [header.to_owned()].into_iter().chain(sorts).chain(module.types.into_values()).collect();
    crate::events::testing::assert_golden("web/src/core/protocol/types.ts", &parts.join("\n"));
}
