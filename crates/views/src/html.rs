//! An HTML body as the text that it would show, without running or styling it.

use html5gum::{DefaultEmitter, Token, Tokenizer};

const UNSHOWN: [&str; 3] = ["script", "style", "template"];
/// These run on in a line. Any other tag ends one.
const INLINE: &str =
    "a abbr b bdi cite code del em font i ins kbd label mark q s samp small span strong sub sup time u var";

/// A line for each block, with a table's cells side by side.
pub fn html_text(html: &str) -> String {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let (mut text, mut hidden, mut in_pre) = (String::new(), 0_usize, false);
    for Ok(token) in Tokenizer::new_with_emitter(html.trim_start_matches('\u{feff}'), emitter) {
        let (name, opens) = match &token {
            Token::StartTag(tag) => (String::from_utf8_lossy(&tag.name), true),
            Token::EndTag(tag) => (String::from_utf8_lossy(&tag.name), false),
            Token::String(words) if hidden == 0 => {
                let words = String::from_utf8_lossy(words);
                text.extend(words.chars().map(|c| if c.is_whitespace() && !(in_pre && c == '\n') { ' ' } else { c }));
                continue;
            }
            _ => continue,
        };
        match &*name {
            name if UNSHOWN.contains(&name) => hidden = if opens { hidden + 1 } else { hidden.saturating_sub(1) },
            name if INLINE.split(' ').any(|inline| inline == name) => {}
            "td" | "th" => text += if opens { " " } else { " |" },
            name => {
                in_pre = if name == "pre" { opens } else { in_pre };
                text.push('\n');
            }
        }
    }
    let lines =
        text.lines().map(|line| line.trim_end_matches([' ', '|']).split_whitespace().collect::<Vec<_>>().join(" "));
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_scripts_and_styles_go_and_blocks_become_lines() {
        let html = "\u{feff}<!DOCTYPE html><TITLE>Error</TITLE><style>p{}</style><script>a<b</script>\r\n<h1>Key<b>Error</b> \
            &lt;at&gt;\r\n /</h1><table><tr><th>Line</th><td>48</td></tr></table><pre>a\nb</pre><!-- no -->";
        assert_eq!(html_text(html), "Error\nKeyError <at> /\nLine | 48\na\nb");
    }
}
