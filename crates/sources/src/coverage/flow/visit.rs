//! The parser's own walk goes in the order of the text. These are the nodes that run in another, or that can throw.

use oxc_allocator::Vec;
use oxc_ast::{AstKind, ast};
use oxc_ast_visit::{Visit, walk};
use oxc_span::GetSpan;
use oxc_syntax::scope::ScopeFlags;

use super::builder::Builder;

impl<'a> Visit<'a> for Builder<'_> {
    fn enter_node(&mut self, kind: AstKind<'a>) {
        self.code_starts(kind.span().start);
    }

    fn visit_statements(&mut self, it: &Vec<'a, ast::Statement<'a>>) {
        self.statements(it);
    }

    fn visit_expression(&mut self, it: &ast::Expression<'a>) {
        self.expression(it);
    }

    fn visit_call_expression(&mut self, it: &ast::CallExpression<'a>) {
        self.call(it);
    }

    fn visit_member_expression(&mut self, it: &ast::MemberExpression<'a>) {
        self.member(it);
    }

    fn visit_template_literal(&mut self, it: &ast::TemplateLiteral<'a>) {
        self.template(it);
    }

    fn visit_function(&mut self, it: &ast::Function<'a>, _: ScopeFlags) {
        self.function(it.span.start, it);
    }

    fn visit_arrow_function_expression(&mut self, it: &ast::ArrowFunctionExpression<'a>) {
        self.arrow_function(it);
    }

    fn visit_class(&mut self, it: &ast::Class<'a>) {
        self.class(it);
    }

    fn visit_object_property(&mut self, it: &ast::ObjectProperty<'a>) {
        self.code_starts(it.span.start);
        match &it.value {
            ast::Expression::FunctionExpression(function) if it.method || it.kind.is_accessor() => {
                self.method(it.span, &it.key, it.computed, function);
            }
            value => {
                if it.computed {
                    self.computed_key(&it.key);
                }
                self.expression(value);
            }
        }
    }

    fn visit_spread_element(&mut self, it: &ast::SpreadElement<'a>) {
        self.maybe_leading_expression(&it.argument);
        self.may_stop();
    }

    fn visit_export_default_declaration_kind(&mut self, it: &ast::ExportDefaultDeclarationKind<'a>) {
        match it.as_expression() {
            Some(value) => self.leading_expression(value),
            None => walk::walk_export_default_declaration_kind(self, it),
        }
    }

    fn visit_variable_declarator(&mut self, it: &ast::VariableDeclarator<'a>) {
        self.unit(it.span);
        if let Some(value) = &it.init {
            self.leading_expression(value);
        }
        self.bind(&it.id);
    }

    fn visit_formal_parameter(&mut self, it: &ast::FormalParameter<'a>) {
        self.code_starts(it.span.start);
        if let Some(value) = &it.initializer {
            self.fallback(value);
        }
        self.bind(&it.pattern);
    }

    /// Taking a value apart can throw before each part and after it.
    fn visit_binding_pattern(&mut self, it: &ast::BindingPattern<'a>) {
        self.may_stop();
        walk::walk_binding_pattern(self, it);
        self.may_stop();
    }

    fn visit_assignment_pattern(&mut self, it: &ast::AssignmentPattern<'a>) {
        self.code_starts(it.span.start);
        self.fallback(&it.right);
        self.bind(&it.left);
    }

    fn visit_assignment_target(&mut self, it: &ast::AssignmentTarget<'a>) {
        self.may_stop();
        walk::walk_assignment_target(self, it);
        self.may_stop();
    }

    fn visit_assignment_target_with_default(&mut self, it: &ast::AssignmentTargetWithDefault<'a>) {
        self.may_stop();
        self.fallback(&it.init);
        self.visit_assignment_target(&it.binding);
    }

    fn visit_assignment_target_property_identifier(&mut self, it: &ast::AssignmentTargetPropertyIdentifier<'a>) {
        self.may_stop();
        self.code_starts(it.span.start);
        self.may_stop();
        if let Some(value) = &it.init {
            self.fallback(value);
        }
    }
}

impl Builder<'_> {
    /// A plain name keeps the point at which its declaration began.
    pub fn bind(&mut self, pattern: &ast::BindingPattern) {
        if !pattern.is_binding_identifier() {
            self.visit_binding_pattern(pattern);
        }
    }
}
