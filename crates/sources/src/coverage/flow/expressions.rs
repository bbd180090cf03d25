//! The ways through an expression, and which expressions can throw.

use oxc_ast::ast::{
    AssignmentExpression, BinaryOperator, CallExpression, ChainElement, ChainExpression, ConditionalExpression,
    Expression, LogicalExpression, MemberExpression, SequenceExpression, TemplateLiteral, UnaryOperator,
};
use oxc_ast_visit::{Visit, walk};
use oxc_span::GetSpan;

use super::builder::Builder;
use crate::coverage::parse::MAX_DEPTH;

impl Builder<'_> {
    pub fn expression(&mut self, expression: &Expression) {
        let span = expression.span();
        if self.depth == MAX_DEPTH {
            self.leave_out(span);
            return self.may_stop();
        }
        self.depth += 1;
        self.code_starts(span.start);
        match expression {
            Expression::ConditionalExpression(it) => self.conditional(it),
            Expression::LogicalExpression(it) => self.logical(it),
            Expression::AssignmentExpression(it) => self.assignment(it),
            Expression::ChainExpression(it) => self.optional_chain(it),
            Expression::SequenceExpression(it) => self.sequence(it),
            Expression::NewExpression(it) => {
                walk::walk_new_expression(self, it);
                self.place(span.start);
            }
            Expression::AwaitExpression(_) | Expression::YieldExpression(_) => {
                self.can_wait();
                walk::walk_expression(self, expression);
            }
            _ => walk::walk_expression(self, expression),
        }
        if can_throw(expression) {
            self.may_stop();
        }
        self.code_ends(span.end);
        self.depth -= 1;
    }

    /// One before which V8 breaks as before a statement. If it is a call, V8 gives that break the call's own place, where
    /// it would otherwise show that the arguments have run.
    pub fn leading_expression(&mut self, expression: &Expression) {
        self.unit(expression.span());
        self.place(expression.span().start);
        for offset in self.leading_places(expression) {
            self.place(offset);
            if !matches!(expression, Expression::CallExpression(_)) {
                self.ignore_misses_in((offset, offset + 1));
            }
        }
        self.expression(expression);
    }

    /// V8 may break before it or only at its call, so a checkpoint there that was not reached says nothing.
    pub fn maybe_leading_expression(&mut self, expression: &Expression) {
        for offset in self.leading_places(expression).into_iter().chain([expression.span().start]) {
            self.ignore_misses_in((offset, offset + 1));
        }
        self.leading_expression(expression);
    }

    /// A default value, or the right side of `??=`. V8 does not count how often it is needed.
    pub fn fallback(&mut self, value: &Expression) {
        let (start, unneeded) = (self.frame.at, self.fork());
        self.expression(value);
        self.join(start, vec![unneeded]);
    }

    pub fn call(&mut self, it: &CallExpression) {
        self.expression(&it.callee);
        if it.optional {
            self.may_short_circuit(it.arguments.first().map_or(it.span.end - 1, |first| first.span().start));
        }
        self.visit_arguments(&it.arguments);
        for offset in self.call_places(it) {
            self.place(offset);
        }
    }

    pub fn member(&mut self, it: &MemberExpression) {
        let key = key_start(it);
        self.expression(it.object());
        if it.optional() {
            self.may_short_circuit(key);
        }
        self.code_starts(key);
        if let MemberExpression::ComputedMemberExpression(it) = it {
            self.expression(&it.expression);
        }
    }

    pub fn template(&mut self, it: &TemplateLiteral) {
        for (value, text_after) in it.expressions.iter().zip(it.quasis.iter().skip(1)) {
            self.expression(value);
            self.may_stop();
            self.code_starts(text_after.span.start);
        }
    }

    fn conditional(&mut self, it: &ConditionalExpression) {
        self.expression(&it.test);
        let (start, otherwise) = (self.frame.at, self.fork());
        self.counted_expression(&it.consequent);
        let first_end = std::mem::replace(&mut self.frame.at, otherwise);
        self.counted_expression(&it.alternate);
        self.join(start, vec![first_end]);
    }

    fn logical(&mut self, it: &LogicalExpression) {
        self.expression(&it.left);
        let (start, decided) = (self.frame.at, self.fork());
        self.counted_expression(&it.right);
        self.join(start, vec![decided]);
    }

    fn sequence(&mut self, it: &SequenceExpression) {
        for part in &it.expressions {
            if self.has_place(part.span().start) {
                self.expression(part);
            } else {
                self.maybe_leading_expression(part);
            }
            if is_constant(part) {
                self.ignore_breaks_in(part.span());
            }
        }
    }

    fn counted_expression(&mut self, expression: &Expression) {
        self.is_counted_at(expression.span().start);
        self.expression(expression);
    }

    fn assignment(&mut self, it: &AssignmentExpression) {
        let Some(target) = it.left.as_simple_assignment_target() else {
            self.expression(&it.right);
            return self.visit_assignment_target(&it.left);
        };
        self.visit_simple_assignment_target(target);
        if !it.operator.is_assign() {
            self.may_stop();
        }
        if it.operator.is_logical() { self.fallback(&it.right) } else { self.expression(&it.right) }
    }

    fn optional_chain(&mut self, it: &ChainExpression) {
        let (start, outer) = (self.frame.at, std::mem::take(&mut self.frame.short_circuits));
        self.visit_chain_element(&it.expression);
        self.may_stop();
        let short_circuits = std::mem::replace(&mut self.frame.short_circuits, outer);
        self.join(start, short_circuits);
    }

    fn may_short_circuit(&mut self, link: u32) {
        let way = self.fork();
        self.frame.short_circuits.push(way);
        self.is_counted_at(link);
    }

    /// Where V8 may put the break before it, other than at its start. A row of operators has the place of its first operand, and a row of commas
    /// that of a later one.
    fn leading_places(&self, expression: &Expression) -> Vec<u32> {
        let (mut offsets, mut candidates) = (Vec::new(), vec![expression]);
        while let Some(candidate) = candidates.pop() {
            match candidate {
                Expression::CallExpression(call) => offsets.extend(self.call_places(call)),
                Expression::ChainExpression(chain) => {
                    if let ChainElement::CallExpression(call) = &chain.expression {
                        offsets.extend(self.call_places(call));
                    }
                }
                Expression::BinaryExpression(it) => candidates.push(&it.left),
                Expression::LogicalExpression(it) => candidates.push(&it.left),
                Expression::SequenceExpression(it) => {
                    offsets.extend(it.expressions.iter().map(|part| part.span().start));
                    candidates.extend(&it.expressions);
                }
                _ => {}
            }
        }
        offsets
    }

    /// V8 breaks at the name that is called, or else at the parenthesis.
    fn call_places(&self, it: &CallExpression) -> Vec<u32> {
        let name = match &it.callee {
            _ if it.optional => None,
            Expression::Identifier(name) => Some(name.span.start),
            Expression::StaticMemberExpression(member) => Some(member.property.span.start),
            _ => None,
        };
        let callee_end = it.callee.span().end;
        let parenthesis = self.text[callee_end as usize..].find('(').map(|distance| callee_end + distance as u32);
        name.into_iter().chain(parenthesis).collect()
    }
}

fn key_start(member: &MemberExpression) -> u32 {
    match member {
        MemberExpression::ComputedMemberExpression(it) => it.expression.span().start,
        MemberExpression::StaticMemberExpression(it) => it.property.span.start,
        MemberExpression::PrivateFieldExpression(it) => it.field.span.start,
    }
}

/// A literal, or what V8 folds into one, such as `!1`.
pub(super) fn is_constant(mut expression: &Expression) -> bool {
    loop {
        expression = match expression {
            Expression::UnaryExpression(it) => &it.argument,
            Expression::BinaryExpression(it) if it.right.is_literal() => &it.left,
            Expression::TemplateLiteral(it) => return it.expressions.is_empty(),
            other => return other.is_literal(),
        };
    }
}

/// Apart from what its parts do.
fn can_throw(expression: &Expression) -> bool {
    match expression {
        Expression::Identifier(it) => it.name != "undefined",
        Expression::UnaryExpression(it) => {
            !it.argument.is_number_literal()
                && !matches!(it.operator, UnaryOperator::LogicalNot | UnaryOperator::Typeof | UnaryOperator::Void)
        }
        Expression::BinaryExpression(it) => {
            !matches!(it.operator, BinaryOperator::StrictEquality | BinaryOperator::StrictInequality)
        }
        Expression::ArrayExpression(_)
        | Expression::ArrowFunctionExpression(_)
        | Expression::ChainExpression(_)
        | Expression::ConditionalExpression(_)
        | Expression::FunctionExpression(_)
        | Expression::LogicalExpression(_)
        | Expression::ObjectExpression(_)
        | Expression::SequenceExpression(_)
        | Expression::TemplateLiteral(_) => false,
        other => !other.is_literal(),
    }
}
