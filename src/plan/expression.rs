//! A CEL expression about one Kubernetes object.

use crate::text::{clipped, nearest};
use cel::common::ast::{EntryExpr, Expr};
use cel::{Context, ExecutionError, IdedExpr, Program};
use serde_json::Value;
use std::sync::Arc;

/// In characters. It bounds how deep the parser and the interpreter recurse.
const LONGEST: usize = 1000;
const DEEPEST: usize = 12;
const VARIABLES: [&str; 2] = ["object", "status"];
/// CEL's own names for types, which look like variables.
const TYPES: [&str; 10] = ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];

#[derive(Clone, Debug)]
pub struct Expression {
    pub text: String,
    program: Arc<Program>,
}

impl Expression {
    pub fn compile(text: &str) -> Result<Self, String> {
        if text.chars().count() > LONGEST {
            return Err(format!("it is longer than {LONGEST} characters"));
        }
        check_depth(text)?;
        let first_error =
            |errors: cel::ParseErrors| errors.errors.first().map(|error| clipped(&error.msg, 200)).unwrap_or_default();
        let program = Program::compile(text).map_err(first_error)?;
        check_names(program.expression(), &VARIABLES)?;
        Ok(Self { text: text.trim().to_owned(), program: Arc::new(program) })
    }

    /// The variables that the expressions about this object see.
    pub fn scope<'p>(root: &'p Context<'p, 'p>, object: &Value) -> Context<'p, 'p> {
        let mut scope = root.new_inner_scope();
        let status = object.get("status").cloned().unwrap_or(Value::Object(Default::default()));
        for (name, value) in VARIABLES.into_iter().zip([object, &status]) {
            scope.add_variable_from_value(name, from_json(value));
        }
        scope
    }

    /// It may take any time, so the caller bounds it.
    pub fn evaluate(&self, scope: &Context) -> Result<Value, String> {
        let value = self.program.execute(scope).map_err(|error| clipped(&error.to_string(), 200))?;
        value.json().map_err(|error| clipped(&error.to_string(), 200))
    }
}

/// The parsers recurse for each bracket.
pub fn check_depth(text: &str) -> Result<(), String> {
    let depths = text.chars().scan(0usize, |depth, c| {
        *depth = (*depth + usize::from("([{".contains(c))).saturating_sub(")]}".contains(c).into());
        Some(*depth)
    });
    if depths.max() > Some(DEEPEST) { Err(format!("its brackets nest deeper than {DEEPEST}")) } else { Ok(()) }
}

/// serde would make every positive number unsigned, which CEL does not add to a plain `1`.
fn from_json(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().map_or(number.as_f64().unwrap_or_default().into(), Into::into),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(from_json).collect::<Vec<_>>().into(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| (key.clone(), from_json(value)))
            .collect::<std::collections::HashMap<_, _>>()
            .into(),
    }
}

/// The crate finds an unknown name only when it gets there, which may be in the middle of a rollout.
fn check_names(node: &IdedExpr, known: &[&str]) -> Result<(), String> {
    let all = |mut nodes: &mut dyn Iterator<Item = &IdedExpr>, known: &[&str]| {
        (&mut nodes).try_for_each(|node| check_names(node, known))
    };
    match &node.expr {
        Expr::Ident(name)
            if !name.starts_with('@') && !known.contains(&name.as_str()) && !TYPES.contains(&name.as_str()) =>
        {
            let hint = nearest(name, VARIABLES).map_or(format!("`object.{name}`"), |near| format!("`{near}`"));
            Err(format!("there is no variable `{name}`; did you mean {hint}?"))
        }
        Expr::Call(call) if !is_function(call) => Err(format!("there is no function `{}`", call.func_name)),
        Expr::Call(call) => all(&mut call.target.as_deref().into_iter().chain(&call.args), known),
        Expr::Select(select) => check_names(&select.operand, known),
        Expr::List(list) => all(&mut list.elements.iter(), known),
        Expr::Map(map) => map.entries.iter().try_for_each(|entry| match &entry.expr {
            EntryExpr::MapEntry(entry) => all(&mut [&entry.key, &entry.value].into_iter(), known),
            EntryExpr::StructField(field) => check_names(&field.value, known),
        }),
        Expr::Comprehension(each) => {
            check_names(&each.iter_range, known)?;
            let bound = [&each.iter_var, &each.accu_var].into_iter().chain(&each.iter_var2).map(String::as_str);
            all(
                &mut [&each.loop_cond, &each.loop_step, &each.result].into_iter(),
                &known.iter().copied().chain(bound).collect::<Vec<_>>(),
            )
        }
        _ => Ok(()),
    }
}

/// Calls it on nulls. Any other complaint than about its name shows that it exists.
fn is_function(call: &cel::common::ast::CallExpr) -> bool {
    let name = &call.func_name;
    let trial = format!(
        "{}{name}({})",
        if call.target.is_some() { "null." } else { "" },
        vec!["null"; call.args.len()].join(",")
    );
    let is_operator = !name.starts_with(char::is_alphabetic);
    is_operator
        || Program::compile(&trial).is_ok_and(|trial| {
            !matches!(trial.execute(&Context::default()), Err(ExecutionError::UndeclaredReference(_)))
        })
}
