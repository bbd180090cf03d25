//! The ways through branches, loops, jumps and `try`.

use oxc_ast::ast::{
    DoWhileStatement, Expression, ForStatement, ForStatementInit, ForStatementLeft, IfStatement, LabelIdentifier,
    LabeledStatement, Statement, SwitchStatement, TryStatement, WhileStatement,
};
use oxc_ast_visit::{Visit, walk};
use oxc_span::GetSpan;

use super::bounds::Point;
use super::builder::Builder;
use super::expressions::is_constant;

/// A statement that a `break` can leave, with the ways that do.
pub(super) struct Target {
    kind: TargetKind,
    breaks: Vec<Point>,
    continues: Vec<Point>,
}

#[derive(PartialEq)]
enum TargetKind {
    Loop,
    Switch,
    Label(String),
}

impl Builder<'_> {
    pub fn statements(&mut self, all: &[Statement]) {
        for (index, statement) in all.iter().enumerate() {
            self.statement(statement);
            // V8 counts the runs that get past such a statement, unless it is the last of its block that does anything.
            if ends_in_own_block(statement) && all.get(index + 1).is_some_and(|next| !is_hoisted_or_empty(next)) {
                self.is_counted_at(statement.span().end);
            }
        }
        if all.iter().any(|it| matches!(it, Statement::VariableDeclaration(all) if all.kind.is_using())) {
            self.may_stop();
        }
    }

    pub fn statement(&mut self, statement: &Statement) {
        let span = statement.span();
        if is_linked(statement) {
            let at = std::mem::replace(&mut self.frame.at, self.frame.entry);
            self.code_starts(span.start);
            self.frame.at = at;
            return;
        }
        self.unit(span);
        if may_compile_to_nothing(statement) {
            self.ignore_breaks_in(span);
        } else if !is_hoisted_or_empty(statement) {
            self.place(span.start);
        }
        match statement {
            Statement::IfStatement(it) => self.if_statement(it),
            Statement::WhileStatement(it) => self.while_loop(it),
            Statement::DoWhileStatement(it) => self.do_while_loop(it),
            Statement::ForStatement(it) => self.for_loop(it),
            Statement::ForInStatement(it) => self.for_each(&it.left, &it.right, &it.body),
            Statement::ForOfStatement(it) => {
                if it.r#await {
                    self.can_wait();
                }
                self.for_each(&it.left, &it.right, &it.body);
            }
            Statement::SwitchStatement(it) => self.switch(it),
            Statement::TryStatement(it) => self.try_statement(it),
            Statement::LabeledStatement(it) => self.labeled(it),
            Statement::BreakStatement(it) => self.break_out(it.label.as_ref()),
            Statement::ContinueStatement(it) => self.continue_loop(it.label.as_ref()),
            Statement::ReturnStatement(it) => {
                walk::walk_return_statement(self, it);
                self.return_place(span.end);
                self.stop();
            }
            Statement::ThrowStatement(it) => {
                self.visit_expression(&it.argument);
                self.stop();
            }
            Statement::WithStatement(it) => {
                self.visit_expression(&it.object);
                self.may_stop();
                self.statement(&it.body);
            }
            _ => walk::walk_statement(self, statement),
        }
    }

    fn counted_statement(&mut self, statement: &Statement) {
        self.is_counted_at(statement.span().start);
        self.statement(statement);
    }

    fn if_statement(&mut self, it: &IfStatement) {
        self.visit_expression(&it.test);
        let (start, otherwise) = (self.frame.at, self.fork());
        self.counted_statement(&it.consequent);
        let first_end = std::mem::replace(&mut self.frame.at, otherwise);
        if let Some(alternate) = &it.alternate {
            self.code_starts(it.consequent.span().end);
            self.counted_statement(alternate);
        }
        self.join(start, vec![first_end]);
    }

    fn while_loop(&mut self, it: &WhileStatement) {
        self.repeat(|builder| {
            builder.leading_expression(&it.test);
            builder.may_leave_loop();
            builder.loop_body(&it.body);
        });
    }

    fn do_while_loop(&mut self, it: &DoWhileStatement) {
        self.repeat(|builder| {
            builder.loop_body(&it.body);
            builder.code_starts(it.body.span().end);
            builder.leading_expression(&it.test);
            builder.may_leave_loop();
        });
    }

    fn for_loop(&mut self, it: &ForStatement) {
        match &it.init {
            Some(ForStatementInit::VariableDeclaration(declaration)) => self.visit_variable_declaration(declaration),
            Some(other) => self.leading_expression(other.to_expression()),
            None => {}
        }
        self.repeat(|builder| {
            if let Some(test) = &it.test {
                builder.leading_expression(test);
                builder.may_leave_loop();
            }
            builder.loop_body(&it.body);
            if let Some(update) = &it.update {
                builder.leading_expression(update);
            }
        });
    }

    fn for_each(&mut self, left: &ForStatementLeft, right: &Expression, body: &Statement) {
        self.leading_expression(right);
        self.may_stop();
        self.repeat(|builder| {
            builder.unit(left.span());
            builder.may_stop();
            builder.may_leave_loop();
            match left {
                ForStatementLeft::VariableDeclaration(it) => builder.bind(&it.declarations[0].id),
                other => builder.visit_assignment_target(other.to_assignment_target()),
            }
            builder.may_stop();
            builder.loop_body(body);
        });
    }

    /// `lap` follows one time round a loop.
    fn repeat(&mut self, lap: impl FnOnce(&mut Self)) {
        let start = self.frame.at;
        let top = self.point_after(start);
        self.frame.at = top;
        let breaks = self.within(TargetKind::Loop, lap);
        self.bounds.sum(top, vec![start, self.frame.at]);
        self.stop();
        self.join(start, breaks);
    }

    /// Returns the ways that left the target by a `break`.
    fn within(&mut self, kind: TargetKind, follow: impl FnOnce(&mut Self)) -> Vec<Point> {
        self.frame.targets.push(Target { kind, breaks: Vec::new(), continues: Vec::new() });
        follow(self);
        self.frame.targets.pop().map(|target| target.breaks).unwrap_or_default()
    }

    fn may_leave_loop(&mut self) {
        let leaving = self.fork();
        if let Some(target) = self.frame.targets.last_mut() {
            target.breaks.push(leaving);
        }
    }

    fn loop_body(&mut self, body: &Statement) {
        let start = self.frame.at;
        self.counted_statement(body);
        let continues = self.frame.targets.last_mut().map(|target| std::mem::take(&mut target.continues));
        self.join(start, continues.unwrap_or_default());
    }

    fn switch(&mut self, it: &SwitchStatement) {
        self.maybe_leading_expression(&it.discriminant);
        let start = self.frame.at;
        let mut matches = Vec::new();
        for case in &it.cases {
            matches.push(case.test.as_ref().map(|test| self.case_test(test)));
        }
        let unmatched = self.frame.at;
        self.stop();
        let mut ways_out = self.within(TargetKind::Switch, |builder| {
            for (case, matched) in it.cases.iter().zip(&matches) {
                builder.join(start, vec![matched.unwrap_or(unmatched)]);
                builder.is_counted_at(case.span.start);
                builder.code_starts(case.span.start);
                builder.statements(&case.consequent);
            }
        });
        if !matches.contains(&None) {
            ways_out.push(unmatched);
        }
        self.join(start, ways_out);
    }

    /// Returns the way on which it matched. A line such as `case Kind.Sale:` counts as run only if its clause did.
    fn case_test(&mut self, test: &Expression) -> Point {
        if is_name(test) {
            self.may_stop();
        } else if !test.is_literal() {
            self.visit_expression(test);
        }
        self.fork()
    }

    fn try_statement(&mut self, it: &TryStatement) {
        let start = self.frame.at;
        self.statements(&it.block.body);
        if let Some(handler) = &it.handler {
            let block_end = self.frame.at;
            self.begin_handler(start, handler.span.start, handler.body.span.start);
            self.unit(handler.span);
            walk::walk_catch_clause(self, handler);
            self.join(start, vec![block_end]);
        }
        if let Some(finalizer) = &it.finalizer {
            let normal_end = self.frame.at;
            let keyword = it.handler.as_ref().map_or(it.block.span.end, |handler| handler.span.end);
            self.begin_handler(start, keyword, finalizer.span.start);
            self.statements(&finalizer.body);
            self.may_stop();
            self.bounds.at_most(self.frame.at, normal_end);
        }
    }

    /// A `catch` or a `finally` can be entered from anywhere in the statement that began at `start`.
    fn begin_handler(&mut self, start: Point, keyword: u32, block: u32) {
        self.frame.at = start;
        self.may_stop();
        self.is_counted_at(block);
        self.code_starts(keyword);
    }

    fn labeled(&mut self, it: &LabeledStatement) {
        let start = self.frame.at;
        let breaks = self.within(TargetKind::Label(it.label.name.to_string()), |builder| builder.statement(&it.body));
        self.join(start, breaks);
    }

    fn break_out(&mut self, label: Option<&LabelIdentifier>) {
        let way = self.jump();
        let is_target = |target: &&mut Target| match &target.kind {
            TargetKind::Label(name) => label.is_some_and(|label| label.name == name.as_str()),
            TargetKind::Loop | TargetKind::Switch => label.is_none(),
        };
        if let Some(target) = self.frame.targets.iter_mut().rfind(is_target) {
            target.breaks.push(way);
        }
    }

    fn continue_loop(&mut self, label: Option<&LabelIdentifier>) {
        let way = self.jump();
        let is_loop = |target: &&mut Target| target.kind == TargetKind::Loop;
        let mut targets = self.frame.targets.iter_mut();
        let target = match label.map(|label| TargetKind::Label(label.name.to_string())) {
            Some(label) => targets.skip_while(|target| target.kind != label).find(is_loop),
            None => targets.rfind(is_loop),
        };
        if let Some(target) = target {
            target.continues.push(way);
        }
    }

    /// Returns the way that arrives. A `finally` on the way, or the closing of an iterator, may keep it from that.
    fn jump(&mut self) -> Point {
        self.may_stop();
        let way = self.frame.at;
        self.stop();
        way
    }
}

/// Where a statement ends with one inside it instead, V8's count there may be the inner one's.
fn ends_in_own_block(statement: &Statement) -> bool {
    let is_block = |statement: &Statement| matches!(statement, Statement::BlockStatement(_));
    match statement {
        Statement::IfStatement(it) => match &it.alternate {
            Some(next @ Statement::IfStatement(_)) => ends_in_own_block(next),
            last => is_block(last.as_ref().unwrap_or(&it.consequent)),
        },
        Statement::WhileStatement(it) => is_block(&it.body),
        Statement::ForStatement(it) => is_block(&it.body),
        Statement::ForInStatement(it) => is_block(&it.body),
        Statement::ForOfStatement(it) => is_block(&it.body),
        Statement::SwitchStatement(_) | Statement::TryStatement(_) => true,
        _ => false,
    }
}

fn may_compile_to_nothing(statement: &Statement) -> bool {
    match statement {
        Statement::IfStatement(it) => is_constant(&it.test),
        Statement::ExpressionStatement(it) => is_constant(&it.expression),
        _ => false,
    }
}

/// An import or a list of exports, which has done its work by the time that its module begins to run.
fn is_linked(statement: &Statement) -> bool {
    matches!(
        statement,
        Statement::ImportDeclaration(_)
            | Statement::ExportAllDeclaration(_)
            | Statement::ExportNamedDeclaration(_)
            | Statement::ExportFromDeclaration(_)
    )
}

/// An `export` counts as hoisted, since it may be a function's.
fn is_hoisted_or_empty(statement: &Statement) -> bool {
    statement.is_module_declaration()
        || matches!(statement, Statement::FunctionDeclaration(_) | Statement::EmptyStatement(_))
}

fn is_name(expression: &Expression) -> bool {
    match expression {
        Expression::StaticMemberExpression(it) => is_name(&it.object),
        other => matches!(other, Expression::Identifier(_)),
    }
}
