//! One page, without scripts, to attach to a review.

use super::words::{self, Group};
use crate::{Output, html::THEME, markup::Markup, unknown::Doubt};
use kadmit_analysis::{
    impact::{Effect, Impact},
    unknown::Conclusion,
};

/// A larger group is folded, unless it is refused.
const MOST_SHOWN_AT_ONCE: usize = 5;

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>kadmit impact</title>
"#;
const HEADER: &str = r#"<header class="top"><span class="brand">
<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d="M1.5 8h13M4 4.5v7M8 2.5v11M12 4.5v7"/></svg>
kadmit <span>impact</span>
</span></header>
"#;

/// The report as a page.
pub fn html(impact: &Impact) -> Output {
    let mut page = Markup::default();
    page.tags(HEAD).tags("<style>\n").tags(THEME).tags(include_str!("page.css")).tags("</style>\n");
    page.tags(HEADER).tags("<main>\n");
    write_verdict(&mut page, impact);

    for object in impact.change.iter().flat_map(|check| &check.objects) {
        if let Some(refusal) = &object.diagnosis {
            page.tags(r#"<section class="group bad"><h2>"#).text(format!("The change is refused: {}", object.target));
            page.tags("</h2><pre>").text(&refusal.message).tags("</pre></section>\n");
        }
    }
    for remark in words::remarks(impact) {
        page.tags("<p class=\"notable\">").text(remark).tags("</p>\n");
    }
    for group in words::groups(impact) {
        write_group(&mut page, &group);
    }
    for unknown in &impact.doubts.unknowns {
        let Doubt { message, supply } = Doubt::of(&unknown.cause);
        page.tags(r#"<section class="group warn"><h2>Unknown</h2><p>"#).text(message);
        page.tags(r#"</p><p class="aside">"#).text(supply).tags("</p></section>\n");
    }
    page.tags("</main>\n</html>\n");
    Output::markup(page)
}

fn write_verdict(page: &mut Markup, impact: &Impact) {
    page.tags(match impact.verdict() {
        Conclusion::Ok => r#"<section class="answer good">"#,
        Conclusion::Fail => r#"<section class="answer bad">"#,
        Conclusion::Unknown => r#"<section class="answer warn">"#,
    });
    page.tags("<h1>").text(format!("{}: {}", impact.verdict(), words::summary(impact))).tags("</h1>\n");
    page.tags(r#"<p class="aside">"#).text(words::basis(impact)).tags("</p>\n");
    if impact.is_what_if {
        page.tags("<p>").text(crate::WHAT_IF).tags("</p>\n");
    }
    if !impact.doubts.assumed_allowed.is_empty() {
        page.tags("<p>Assumed to allow: ").text(impact.doubts.assumed_allowed.join(", ")).tags("</p>\n");
    }
    page.tags("</section>\n");
}

fn write_group(page: &mut Markup, group: &Group) {
    let first = &group.members[0];
    let is_refused = first.effect == Effect::Refused && !first.is_idle;
    page.tags(match first.effect {
        _ if is_refused => r#"<section class="group bad">"#,
        Effect::Changed => r#"<section class="group change">"#,
        Effect::Refused | Effect::Warned => r#"<section class="group warn">"#,
    });
    page.tags("<h2>").text(format!("{} {}", group.members.len(), group.title)).tags("</h2>\n");

    let is_open = is_refused || group.members.len() <= MOST_SHOWN_AT_ONCE;
    for members in group.members.chunk_by(|one, other| one.owner.namespace == other.owner.namespace) {
        page.tags(if is_open { "<details open><summary>" } else { "<details><summary>" });
        page.text(format!("{} {}", members.len(), words::namespace(&members[0]))).tags("</summary><dl>\n");
        for affected in members {
            page.tags("<dt><b>").text(format!("{} {}", affected.owner.kind, affected.owner.name));
            page.tags("</b><span>: ").text(words::probe(affected)).tags("</span></dt><dd>");
            for detail in words::details(affected) {
                page.tags("<pre>").text(detail).tags("</pre>");
            }
            page.tags("</dd>\n");
        }
        page.tags("</dl></details>\n");
    }
    page.tags("</section>\n");
}
