//! What one of a Mockoon route's responses answers with.

use std::path::Path;

use serde_json::Value;
use tapline_model::{Error, Headers, Result};
use tapline_rules::json;
use tapline_rules::{Collection, Outcome, Respond};
use tapline_template::Template;

use super::template::translate;
use super::{Environment, items, word};
use crate::captured::{plain_text, status};

pub(super) fn headers(list: &Value) -> Headers {
    let named = items(list).filter(|header| !word(&header["key"]).is_empty() && !word(&header["value"]).is_empty());
    named.map(|header| (word(&header["key"]).trim(), word(&header["value"]))).collect()
}

impl Environment<'_> {
    pub(super) fn outcome(&self, route: &Value, response: &Value, warnings: &mut Vec<&'static str>) -> Result<Outcome> {
        if items(&response["callbacks"]).next().is_some() {
            warnings.push("no rule sends its callbacks");
        }
        if route["type"] == "crud" && (response["default"] == true || route["responses"][0] == *response) {
            let all = [headers(&self.written["headers"]).0, headers(&response["headers"]).0].concat();
            let is_given = |name: String| name == "content-type" || name.starts_with("access-control-");
            if !all.iter().all(|header| is_given(header.name.to_ascii_lowercase())) {
                warnings.push("its collection is served without the headers that are set for it");
            }
            return self.collection(response, warnings).map(Box::new).map(Outcome::Collection);
        }
        let status = status(&response["statusCode"]).ok_or_else(|| Error::invalid("its status is not a number"))?;
        let mut respond = Respond { status, ..Respond::default() };
        let is_templated = response["disableTemplating"] != true;
        let mut body = String::new();
        let file = word(&response["filePath"]);
        match word(&response["bodyType"]) {
            "DATABUCKET" => respond.body = Some(self.bucket(word(&response["databucketID"]), warnings)?),
            "FILE" | "" if !file.is_empty() => match self.templated_file(file).filter(|_| is_templated) {
                Some(content) => body = content,
                None => {
                    respond.body_file = Some(translate(file, self, warnings)?);
                    if response["fallbackTo404"] == true {
                        warnings.push("if its file is missing it answers 500, and not 404");
                    }
                }
            },
            _ => body = word(&response["body"]).to_owned(),
        }
        let own = headers(&response["headers"]);
        let mut all = headers(&self.written["headers"]);
        all.0.retain(|header| own.get(&header.name).is_none());
        all.0.extend(own.0);
        if let Some(path) = &respond.body_file
            && response["sendFileAsBody"] == false
            && !path.contains("{{")
        {
            let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
            all.fill("content-disposition", format!("attachment; filename=\"{name}\""));
        }
        let texts = all.iter().map(|header| &header.value).chain(&respond.body_file);
        respond.template = texts.into_iter().any(|text| text.contains("{{")) || (is_templated && body.contains("{{"));
        if respond.template {
            respond.raw_file = respond.body_file.is_some();
            for header in &mut all.0 {
                header.value = translate(&header.value, self, warnings)?;
            }
            body = if is_templated { translate(&body, self, warnings)? } else { body.replace("{{", "\\{{") };
        }
        respond.headers = Respond::named(&all);
        if !body.is_empty() {
            respond.body = Some(body);
        }
        Ok(Outcome::Respond(respond))
    }

    /// Its content, if that has Mockoon's templates in it.
    fn templated_file(&self, name: &str) -> Option<String> {
        let path = (self.input.allow)(&self.input.folder().unwrap_or(Path::new("")).join(name)).ok()?;
        let bytes = self.input.read(&path).ok()?;
        plain_text(&bytes).filter(|text| text.contains("{{")).map(str::to_owned)
    }

    /// By its id or its name. Mockoon fills a bucket's templates once, when it starts.
    pub(super) fn bucket(&self, id: &str, warnings: &mut Vec<&'static str>) -> Result<String> {
        let is_it = |bucket: &&Value| bucket["id"] == id || word(&bucket["name"]).eq_ignore_ascii_case(id);
        let bucket = items(&self.written["data"]).find(is_it);
        let written = word(&bucket.ok_or_else(|| Error::invalid(format!("there is no data bucket {id:?}")))?["value"]);
        // A bucket that names others could lead back to itself.
        let alone = Environment { written: &Value::Null, input: self.input, imported: Default::default() };
        let template = Template::new(&translate(written, &alone, warnings)?);
        let input = tapline_template::Input { url: "http://localhost/", ..Default::default() };
        template.render(&input).map_err(|why| Error::invalid(format!("its data bucket cannot be filled: {why}")))
    }

    fn collection(&self, response: &Value, warnings: &mut Vec<&'static str>) -> Result<Collection> {
        let id = word(&response["databucketID"]);
        let Some(Value::Array(items)) = json::parse(self.bucket(id, warnings)?.as_bytes()) else {
            return Err(Error::invalid("its data bucket is not a list in JSON"));
        };
        warnings.push("as a collection, its list is not sorted, searched, paged or changed as a whole");
        let key = Some(word(&response["crudKey"])).filter(|key| !matches!(*key, "" | "id"));
        Ok(Collection {
            name: format!("{} {id}", word(&self.written["name"])),
            key: key.map(str::to_owned),
            capture: key.map(|_| "id".to_owned()),
            items,
            ..Collection::default()
        })
    }
}
