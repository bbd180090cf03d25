//! The rules that choose a response in Mockoon, as conditions.

use serde_json::{Value, json};
use tapline_model::{Error, Result};
use tapline_rules::json::text;
use tapline_rules::{BodyCondition, Condition, Fields, When};

use super::{items, word};
use crate::origin::capture_name;

/// `place` narrowed in each way that the response is chosen by.
pub(super) fn alternatives(response: &Value, place: &When) -> Result<Vec<When>> {
    let rules = items(&response["rules"]);
    if response["rulesOperator"] == "AND" {
        return rules.into_iter().try_fold(vec![place.clone()], |all, rule| {
            let each = all.into_iter().map(|when| narrowed(when, rule)).collect::<Result<Vec<_>>>()?;
            Ok(each.concat())
        });
    }
    Ok(rules.map(|rule| narrowed(place.clone(), rule)).collect::<Result<Vec<_>>>()?.concat())
}

/// Several if there are several ways for `rule` to hold, and none if it cannot.
fn narrowed(mut when: When, rule: &Value) -> Result<Vec<When>> {
    let (target, name) = (word(&rule["target"]), word(&rule["modifier"]));
    if name.contains("{{") || word(&rule["value"]).contains("{{") {
        return Err(Error::invalid("it is chosen by a rule that has a template"));
    }
    let test = operator(rule)?;
    let signed = |test: Value| if rule["invert"] == true { json!({ "not": test }) } else { test };
    match target {
        "query" if !name.starts_with('$') && !name.is_empty() => {
            add(&mut when.query, &in_brackets(name), signed(test))?
        }
        "header" if !name.is_empty() => add(&mut when.headers, name, signed(test))?,
        "cookie" if !name.is_empty() => add(&mut when.cookies, name, signed(test))?,
        "params" if !name.is_empty() => add(&mut when.captures, &capture_name(name), signed(test))?,
        "path" => when.path_and_query = Some(both(when.path_and_query.take(), signed(test))?),
        "method" if rule["operator"] == "equals" && rule["invert"] != true => {
            let method = word(&rule["value"]).to_ascii_uppercase();
            if !when.method.is_empty() && !when.method.contains(&method) {
                return Ok(Vec::new());
            }
            when.method.0 = vec![method];
        }
        "body" if name.is_empty() => when.body.0.push(body_condition(&signed(test))?),
        "body" => return in_body(when, rule, test),
        _ => return Err(Error::invalid(format!("it is chosen by a rule on {target} that no condition can express"))),
    }
    Ok(vec![when])
}

/// Mockoon reads `filter[a]=1` as an object, and a rule names its field as `filter.a`. `\.` is a dot in a name.
fn in_brackets(path: &str) -> String {
    let guarded = path.replace("\\.", "\0");
    let mut steps = guarded.split('.').map(|step| step.replace('\0', "."));
    steps.next().unwrap_or_default() + &steps.map(|step| format!("[{step}]")).collect::<String>()
}

/// Mockoon finds a field in JSON and in a form alike.
fn in_body(when: When, rule: &Value, test: Value) -> Result<Vec<When>> {
    let name = word(&rule["modifier"]);
    let expression = json_path(name);
    let (in_json, is_negative) = if rule["operator"] == "null" {
        (json!({ "matchesJsonPath": { "expression": expression, "matches": ".+" } }), rule["invert"] != true)
    } else {
        let mut selected = test.clone();
        selected["expression"] = expression.clone().into();
        let mut in_list = test.clone();
        in_list["expression"] = format!("{expression}[*]").into();
        (json!({ "or": [{ "matchesJsonPath": selected }, { "matchesJsonPath": in_list }] }), rule["invert"] == true)
    };
    let in_form = if rule["operator"] == "null" { json!({ "matches": ".+" }) } else { test };
    let has_form = !name.contains(['$', '.']);
    let mut of_json = when.clone();
    if is_negative {
        of_json.body.0.push(body_condition(&json!({ "not": in_json }))?);
        if has_form {
            add(&mut of_json.form, name, json!({ "not": in_form }))?;
        }
        return Ok(vec![of_json]);
    }
    of_json.body.0.push(body_condition(&in_json)?);
    // Only one field is looked for in a form, or the ways would double with each.
    if !has_form || !when.body.is_empty() {
        return Ok(if when.form.is_empty() || !when.body.is_empty() { vec![of_json] } else { Vec::new() });
    }
    let mut of_form = when.clone();
    add(&mut of_form.form, name, in_form)?;
    Ok(if when.form.is_empty() { vec![of_json, of_form] } else { vec![of_form] })
}

/// From a path such as `users.0.name`, unless it is JSONPath already.
pub(super) fn json_path(path: &str) -> String {
    if path.starts_with('$') {
        return path.to_owned();
    }
    let step = |step: &str| match step.parse::<usize>() {
        Ok(index) => format!("[{index}]"),
        Err(_) => format!("['{}']", step.replace('\0', ".")),
    };
    format!("${}", path.replace("\\.", "\0").split('.').map(step).collect::<String>())
}

fn operator(rule: &Value) -> Result<Value> {
    let value = if rule["value"].is_null() { String::new() } else { text(&rule["value"]) };
    Ok(match word(&rule["operator"]) {
        "" if rule["isRegex"] == true => json!({ "matches": format!(".*(?:{value}).*") }),
        "" | "equals" | "array_includes" => json!({ "equalTo": value }),
        "regex" => json!({ "matches": format!(".*(?:{value}).*") }),
        "regex_i" => json!({ "matches": format!("(?i).*(?:{value}).*") }),
        "null" => json!({ "doesNotMatch": ".+" }),
        "empty_array" => json!({ "equalToJson": "[]" }),
        other => return Err(Error::invalid(format!("it is chosen by the operator {other}, which no condition has"))),
    })
}

fn add(conditions: &mut Fields<Condition>, name: &str, test: Value) -> Result<()> {
    let condition = both(conditions.get(name).cloned(), test)?;
    conditions.insert(name.to_owned(), condition);
    Ok(())
}

fn both(earlier: Option<Condition>, test: Value) -> Result<Condition> {
    let test = earlier.map_or(test.clone(), |earlier| json!({ "and": [earlier, test] }));
    Condition::new(&test).map_err(|invalid| Error::invalid(invalid.to_string()))
}

fn body_condition(test: &Value) -> Result<BodyCondition> {
    BodyCondition::new(test).map_err(|invalid| Error::invalid(invalid.to_string()))
}
