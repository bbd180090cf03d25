//! A case as one HTML file that needs nothing else, and runs nothing.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use maud::{DOCTYPE, PreEscaped, html};

const STYLE: &str = "\
:root{color-scheme:light dark;font:15px/1.5 system-ui,sans-serif}body{max-width:64rem;margin:2rem auto;padding:0 1rem}\
h1{font-size:1.4rem;overflow-wrap:anywhere}h2{font-size:1.1rem;margin-top:2rem}figure{margin:1rem 0}\
pre{padding:.75rem;background:#8882;border-radius:6px;white-space:pre-wrap;overflow-wrap:anywhere}\
img{max-width:100%;border:1px solid #8886;border-radius:6px}.problem{color:light-dark(#b3261e,#ff8a80)}";

pub struct Report {
    pub title: String,
    /// A line under the title.
    pub about: String,
    pub sections: Vec<Section>,
}

#[derive(Default)]
pub struct Section {
    pub heading: String,
    /// As in a reply, where a line that starts with `!` is a problem.
    pub text: String,
    /// JPEG images with their captions.
    pub screenshots: Vec<(String, Vec<u8>)>,
    /// A HAR with its file name.
    pub har: Option<(String, String)>,
}

pub fn write(Report { title, about, sections }: &Report) -> String {
    let data = |mime: &str, bytes: &[u8]| format!("data:{mime};base64,{}", BASE64_STANDARD.encode(bytes));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                h1 { (title) }
                p { (about) }
                @for section in sections {
                    h2 { (section.heading) }
                    pre { @for line in section.text.lines() { span.problem[line.starts_with('!')] { (line) } "\n" } }
                    @if let Some((name, har)) = &section.har {
                        p { a download=(name) href=(data("application/json", har.as_bytes())) { (name) } ", with secrets masked" }
                    }
                    @for (caption, image) in &section.screenshots {
                        figure { figcaption { (caption) } img alt=(caption) src=(data("image/jpeg", image)); }
                    }
                }
            }
        }
    };
    page.into_string()
}
