//! Reads an operator object, refusing what WireMock refuses.

use std::sync::Arc;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde_json::Value;

use super::date::DateTest;
use super::{Check, Inner, Test};
use crate::json::number::exact;
use crate::schema::{Schema, VERSIONS};
use crate::xml::{COMPARISONS, Delimiters, Namespaces};
use crate::{Invalid, JavaRegex, JsonPath, PathTemplate, XPath, json, xml};

const MAX_DEPTH: usize = 32;
const OPERATORS: &str = "equalTo contains doesNotContain matches doesNotMatch absent anything and or not \
    matchesPathTemplate equalToJson matchesJsonPath matchesJsonSchema equalToXml matchesXPath before after equalToDateTime";
/// These cannot be nested in another operator.
const OUTERMOST: [&str; 3] = ["hasExactly", "includes", "binaryEqualTo"];
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

pub fn read(value: &Value) -> Result<Check, Invalid> {
    nested(value, 0)
}

fn nested(value: &Value, depth: usize) -> Result<Check, Invalid> {
    if depth > MAX_DEPTH {
        return Err(Invalid::new(format!("Operators are nested deeper than {MAX_DEPTH} levels")));
    }
    let mut keys = value.as_object().into_iter().flat_map(|fields| fields.keys());
    let outermost = OUTERMOST.into_iter().find(|name| depth == 0 && value.get(name).is_some());
    let operator = outermost.or_else(|| keys.find_map(|key| OPERATORS.split(' ').find(|name| name == key)));
    let operator = operator.ok_or_else(|| Invalid::new(format!("{value} is not a valid match operation")))?;
    let test = Reader { object: value, operator, depth }.test()?;
    let is_bare = value["equalTo"].is_string() && value.as_object().is_some_and(|fields| fields.len() == 1);
    Ok(Check(Arc::new(Inner { json: (!is_bare).then(|| value.clone().into()), operator, test })))
}

/// Jackson takes `"true"` and `1` for true.
pub fn is_true(value: &Value) -> bool {
    *value == true || *value == "true" || value.as_i64().is_some_and(|number| number != 0)
}

struct Reader<'a> {
    object: &'a Value,
    operator: &'static str,
    depth: usize,
}

impl Reader<'_> {
    fn operand(&self) -> &Value {
        &self.object[self.operator]
    }

    fn refuse(&self, message: impl Into<String>) -> Invalid {
        Invalid::new(message).under(self.operator)
    }

    fn blame<T>(&self, result: Result<T, Invalid>) -> Result<T, Invalid> {
        result.map_err(|invalid| invalid.under(self.operator))
    }

    fn text(&self) -> Result<&str, Invalid> {
        self.operand()
            .as_str()
            .ok_or_else(|| self.refuse(format!("{} operand must be a non-null string", self.operator)))
    }

    fn flag(&self, name: &str) -> bool {
        is_true(&self.object[name])
    }

    /// The operand, which is JSON or a string that holds it.
    fn document(&self) -> Result<Value, Invalid> {
        self.blame(self.operand().as_str().map_or_else(|| Ok(exact(self.operand().clone())), json::parse_exactly))
    }

    fn test(&self) -> Result<Test, Invalid> {
        let regex = || self.blame(JavaRegex::new(self.text()?)).map(Test::Matches);
        Ok(match self.operator {
            "equalTo" => Test::EqualTo { text: self.text()?.into(), ignore_case: self.flag("caseInsensitive") },
            "binaryEqualTo" => {
                Test::Bytes(BASE64.decode(self.text()?).map_err(|e| self.refuse(format!("Bad base64: {e}")))?)
            }
            "contains" => Test::Contains(self.text()?.into()),
            "doesNotContain" => Test::Opposite(Box::new(Test::Contains(self.text()?.into()))),
            "matches" => regex()?,
            "doesNotMatch" => Test::Opposite(Box::new(regex()?)),
            "absent" => Test::Absent,
            "anything" => self.text().map(|_| Test::Anything)?,
            "not" => Test::Not(self.blame(nested(self.operand(), self.depth + 1))?),
            "and" => Test::And(self.list(2)?),
            "or" => Test::Or(self.list(2)?),
            "hasExactly" | "includes" if self.object.as_object().is_some_and(|fields| fields.len() > 1) => {
                return Err(Invalid::new(format!("{} takes no other field beside it", self.operator)));
            }
            "hasExactly" | "includes" => {
                Test::Includes { checks: self.list(0)?, exactly: self.operator == "hasExactly" }
            }
            "matchesPathTemplate" => Test::PathTemplate(Box::new(self.blame(PathTemplate::new(self.text()?))?)),
            "equalToJson" => {
                let (any_order, allow_extra) = (self.flag("ignoreArrayOrder"), self.flag("ignoreExtraElements"));
                Test::Json(Box::new(json::Expected::new(self.document()?, any_order, allow_extra)))
            }
            "matchesJsonPath" => {
                let (expression, inner) = self.expression()?;
                Test::JsonPath(self.blame(JsonPath::new(expression))?, inner)
            }
            "matchesJsonSchema" => self.schema()?,
            "equalToXml" => self.xml()?,
            "matchesXPath" => {
                let (expression, inner) = self.expression()?;
                let bindings = self.object["xPathNamespaces"].as_object().into_iter().flatten();
                let bindings = bindings.map(|(prefix, uri)| (prefix.clone(), uri.as_str().unwrap_or_default().into()));
                Test::XPath(XPath::new(expression, bindings.collect()).ok().map(Box::new), inner)
            }
            _ => Test::Date(Box::new(DateTest::new(self.operator, self.text()?, self.object)?)),
        })
    }

    fn list(&self, least: usize) -> Result<Vec<Check>, Invalid> {
        let items = self.operand().as_array();
        let items =
            items.ok_or_else(|| self.refuse(format!("{} field must be an array of matchers", self.operator)))?;
        if items.len() < least {
            return Err(self.refuse(format!("{} needs at least two matchers", self.operator)));
        }
        let item = |(index, item)| nested(item, self.depth + 1).map_err(|invalid| invalid.under(index));
        self.blame(items.iter().enumerate().map(item).collect())
    }

    fn expression(&self) -> Result<(&str, Option<Check>), Invalid> {
        match (self.operand().as_str(), self.operand()["expression"].as_str()) {
            (Some(expression), _) => Ok((expression, None)),
            (_, Some(expression)) => Ok((expression, Some(self.blame(nested(self.operand(), self.depth + 1))?))),
            _ => Err(self.refuse(format!("expression is required in the advanced {} form", self.operator))),
        }
    }

    fn schema(&self) -> Result<Test, Invalid> {
        let version = self.object.get("schemaVersion").map_or(Some("V202012"), Value::as_str);
        let (_, draft) = VERSIONS.into_iter().find(|(name, _)| Some(*name) == version).ok_or_else(|| {
            Invalid::new("schemaVersion must be one of V4, V6, V7, V201909, V202012").under("schemaVersion")
        })?;
        Ok(Test::Schema(Box::new(Schema::new(self.document()?, draft))))
    }

    fn xml(&self) -> Result<Test, Invalid> {
        let option = |name: &str| self.object[name].as_str();
        let namespaces = match option("namespaceAwareness") {
            None | Some("STRICT") => Namespaces::Strict,
            Some("NONE") => Namespaces::None,
            Some("LEGACY") => Namespaces::Legacy,
            Some(_) => {
                return Err(
                    Invalid::new("namespaceAwareness must be STRICT, NONE or LEGACY").under("namespaceAwareness")
                );
            }
        };
        let (opening, closing) =
            (option("placeholderOpeningDelimiterRegex"), option("placeholderClosingDelimiterRegex"));
        let delimiters = self.flag("enablePlaceholders").then(|| Delimiters::new(opening, closing)).transpose()?;
        let mut expected = self.blame(xml::Expected::new(self.text()?, namespaces, delimiters))?;
        expected.any_order = self.flag("ignoreOrderOfSameNode");
        for name in self.object["exemptedComparisons"].as_array().into_iter().flatten() {
            let known = COMPARISONS.split(' ').find(|known| name == known);
            let unknown =
                || Invalid::new(format!("{name} is not a type of XML comparison")).under("exemptedComparisons");
            expected.exempt.push(known.ok_or_else(unknown)?.into());
        }
        Ok(Test::Xml(Box::new(expected)))
    }
}
