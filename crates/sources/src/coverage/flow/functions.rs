//! Functions and classes. V8 counts each function apart, and makes one of a class's static fields and one of the others.

use oxc_ast::ast::{
    ArrowFunctionBody, ArrowFunctionExpression, Class, ClassElement, Function, FunctionBody, PropertyDefinition,
    PropertyKey,
};
use oxc_ast_visit::Visit;
use oxc_span::{GetSpan, Span};

use super::builder::{Builder, Frame};
use crate::coverage::counts::FunctionKind;

impl Builder<'_> {
    /// A method begins at its name, before `it` does.
    pub fn function(&mut self, start: u32, it: &Function) {
        let Some(body) = &it.body else { return };
        self.inside(Span::new(start, it.span.end), it.params.span, it.is_declaration(), |builder| {
            builder.visit_formal_parameters(&it.params);
            if it.generator {
                // Node 20 has a place at the end of an async generator, but never breaks there.
                builder.ignore_misses_in((body.span.end - 1, body.span.end));
                builder.can_wait();
                builder.may_stop();
            }
            builder.function_body(body);
        });
    }

    pub fn arrow_function(&mut self, it: &ArrowFunctionExpression) {
        self.inside(it.span, it.params.span, false, |builder| {
            builder.visit_formal_parameters(&it.params);
            if let ArrowFunctionBody::FunctionBody(body) = &it.body {
                builder.function_body(body);
            } else {
                builder.leading_expression(it.body.to_expression());
                builder.place(it.span.end);
            }
        });
    }

    pub fn method(&mut self, span: Span, key: &PropertyKey, is_computed: bool, it: &Function) {
        if is_computed {
            self.computed_key(key);
        }
        self.function(if is_computed { it.span.start } else { span.start }, it);
    }

    pub fn computed_key(&mut self, key: &PropertyKey) {
        self.maybe_leading_expression(key.to_expression());
        self.may_stop();
    }

    pub fn class(&mut self, it: &Class) {
        // V8 breaks there each time that a default constructor runs.
        self.ignore_place(it.span.start);
        if let Some(heritage) = &it.heritage {
            self.maybe_leading_expression(&heritage.expression);
            self.may_stop();
        }
        for element in &it.body.body {
            match element {
                ClassElement::MethodDefinition(it) => self.method(it.span, &it.key, it.computed, &it.value),
                ClassElement::PropertyDefinition(field) if field.computed => self.computed_key(&field.key),
                _ => {}
            }
        }
        self.instance_fields(it);
        self.static_fields(it);
    }

    /// Nothing is known of this code, and its checkpoints show nothing.
    pub fn leave_out(&mut self, span: Span) {
        let at = self.frame.at;
        self.frame.at = self.bounds.add_point(self.frame.id, None);
        self.unit(span);
        self.place(span.end);
        self.frame.at = at;
    }

    fn inside(&mut self, span: Span, parameters: Span, is_hoisted: bool, follow: impl FnOnce(&mut Self)) {
        if span.end <= self.wanted.0 || self.wanted.1 < span.start {
            return self.leave_out(span);
        }
        let counts = self.counts.of_function(FunctionKind::Plain, parameters.end, span.end);
        let inner = Frame::new(&mut self.bounds, counts, (!is_hoisted).then_some(self.frame.at));
        let outer = std::mem::replace(&mut self.frame, inner);
        self.unit(span);
        follow(self);
        self.frame = outer;
    }

    fn function_body(&mut self, body: &FunctionBody) {
        self.code_starts(body.span.start);
        self.statements(&body.statements);
        self.place(body.span.end - 1);
    }

    fn instance_fields(&mut self, class: &Class) {
        let is_own = |element: &&ClassElement| matches!(element, ClassElement::PropertyDefinition(it) if !it.r#static);
        let fields: Vec<_> = class.body.body.iter().filter(is_own).collect();
        let Some(first) = fields.first() else { return };
        let counts = self.counts.of_function(FunctionKind::InstanceFields, first.span().start, class.span.end);
        let inner = Frame::new(&mut self.bounds, counts, Some(self.frame.at));
        let outer = std::mem::replace(&mut self.frame, inner);
        self.initializers(&fields);
        self.frame = outer;
        // Before Node 24 that is where they return, and it may be the place of what follows too.
        self.ignore_place(class.span.end);
    }

    /// They run as a part of the code around the class.
    fn static_fields(&mut self, class: &Class) {
        let is_static = |element: &&ClassElement| match element {
            ClassElement::PropertyDefinition(field) => field.r#static,
            other => other.is_static_block(),
        };
        let fields: Vec<_> = class.body.body.iter().filter(is_static).collect();
        let Some(first) = fields.first() else { return };
        let counts = self.counts.of_function(FunctionKind::StaticFields, first.span().start, class.span.end);
        // The browser does not break in all of them.
        for field in &fields {
            self.ignore_misses_in((field.span().start, field.span().end));
        }
        let outer = std::mem::replace(&mut self.frame.counts, counts);
        self.initializers(&fields);
        self.frame.counts = outer;
    }

    fn initializers(&mut self, elements: &[&ClassElement]) {
        for element in elements {
            self.unit(element.span());
            match element {
                ClassElement::PropertyDefinition(field) => self.field(field),
                ClassElement::StaticBlock(block) => {
                    self.statements(&block.body);
                    self.place(block.span.end);
                }
                _ => {}
            }
        }
    }

    fn field(&mut self, field: &PropertyDefinition) {
        if let Some(value) = &field.value {
            self.leading_expression(value);
            self.place(value.span().end);
        }
    }
}
