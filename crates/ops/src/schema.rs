//! An operation's arguments, read off its type, in the few shapes that every front end and MCP client can take.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::Needs;
use crate::arguments::Scoped;

pub(crate) struct Signature {
    pub description: String,
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub name: String,
    pub description: String,
    pub shape: Shape,
    pub required: bool,
    /// Its name says enough, or the server's instructions do, so a tool list leaves the description out.
    obvious: bool,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Text,
    Choice(Vec<String>),
    Flag,
    Integer,
    Number,
    List(Box<Shape>),
    /// An object with these fields and no others.
    Record(Vec<Argument>),
    /// An object with any keys and, if given, values of one shape.
    Map(Option<Box<Shape>>),
}

impl Signature {
    pub(crate) fn of<T: JsonSchema>(needs: Needs) -> Self {
        let schema = inline::<T>();
        let mut arguments = fields(&schema);
        let scoped = match needs {
            Needs::Action => 2,
            Needs::Tab => 1,
            _ => 0,
        };
        arguments.extend(fields(&inline::<Scoped>()).into_iter().take(scoped));
        Self { description: description(&schema), arguments }
    }
}

fn inline<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// A doc comment, with the line breaks inside each paragraph undone.
fn description(schema: &Value) -> String {
    let paragraphs = schema["description"].as_str().unwrap_or_default().split("\n\n");
    paragraphs.map(|paragraph| paragraph.replace('\n', " ")).collect::<Vec<_>>().join("\n\n")
}

pub(crate) fn first_paragraph(text: &str) -> &str {
    text.split("\n\n").next().unwrap_or_default()
}

fn fields(schema: &Value) -> Vec<Argument> {
    let required = |name: &str| schema["required"].as_array().is_some_and(|names| names.contains(&name.into()));
    let field = |(name, schema): (&String, &Value)| Argument {
        name: name.clone(),
        description: description(schema),
        shape: shape(schema),
        required: required(name),
        obvious: schema["obvious"] == true,
    };
    schema["properties"].as_object().into_iter().flatten().map(field).collect()
}

/// Undoes what schemars makes of `Option` and of documented enums: type arrays, `null` and unions.
fn shape(schema: &Value) -> Shape {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]);
    if let Some(alternatives) = schema.get("anyOf").or(schema.get("oneOf")) {
        let shapes = list(alternatives).into_iter().filter(|one| one["type"] != "null").map(|one| shape(&one));
        let join = |all, next| match (all, next) {
            (Shape::Choice(all), Shape::Choice(next)) => Shape::Choice([all, next].concat()),
            _ => panic!("an argument's type is a union: {schema}"),
        };
        return shapes.reduce(join).expect("a union has members");
    }
    if let Some(choices) = schema.get("enum").or(schema.get("const")) {
        return Shape::Choice(list(choices).iter().filter_map(|choice| Some(choice.as_str()?.to_owned())).collect());
    }
    match list(&schema["type"])[0].as_str() {
        Some("string") => Shape::Text,
        Some("boolean") => Shape::Flag,
        Some("integer") => Shape::Integer,
        Some("number") => Shape::Number,
        Some("array") => Shape::List(Box::new(shape(&schema["items"]))),
        Some("object") if schema.get("properties").is_some() => Shape::Record(fields(schema)),
        Some("object") => Shape::Map(
            schema
                .get("additionalProperties")
                .filter(|values| values.is_object())
                .map(|values| Box::new(shape(values))),
        ),
        _ => panic!("an argument has no single type: {schema}"),
    }
}

pub(crate) fn object(arguments: &[Argument]) -> Map<String, Value> {
    let property = |argument: &Argument| {
        let mut schema = argument.shape.schema();
        if !argument.obvious {
            schema["description"] = argument.summary().trim_end_matches('.').replace('`', "").into();
        }
        (argument.name.clone(), schema)
    };
    let mut schema = Map::from_iter([
        ("type".into(), "object".into()),
        ("properties".into(), arguments.iter().map(property).collect()),
    ]);
    let required: Vec<_> =
        arguments.iter().filter(|argument| argument.required).map(|argument| argument.name.as_str()).collect();
    if !required.is_empty() {
        schema.insert("required".into(), required.into());
    }
    schema
}

impl Argument {
    pub fn summary(&self) -> &str {
        first_paragraph(&self.description)
    }
}

impl Shape {
    fn schema(&self) -> Value {
        match self {
            Self::Text => json!({ "type": "string" }),
            Self::Choice(choices) => json!({ "type": "string", "enum": choices }),
            Self::Flag => json!({ "type": "boolean" }),
            Self::Integer => json!({ "type": "integer" }),
            Self::Number => json!({ "type": "number" }),
            Self::List(items) => json!({ "type": "array", "items": items.schema() }),
            Self::Record(fields) => object(fields).into(),
            // Some clients take a bare object for one that has no fields.
            Self::Map(_) => json!({ "type": "object", "additionalProperties": true }),
        }
    }
}

impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Text => f.write_str("text"),
            Self::Choice(choices) => write!(f, "one of {}", choices.join(", ")),
            Self::Flag => f.write_str("true or false"),
            Self::Integer => f.write_str("a whole number"),
            Self::Number => f.write_str("a number"),
            Self::List(items) => write!(f, "a list, each {items}"),
            Self::Record(fields) => {
                write!(
                    f,
                    "an object with {}",
                    fields.iter().map(|field| field.name.as_str()).collect::<Vec<_>>().join(", ")
                )
            }
            Self::Map(_) => f.write_str("an object"),
        }
    }
}
