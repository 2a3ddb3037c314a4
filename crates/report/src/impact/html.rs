//! One page, without scripts, to attach to a review.

use super::words::{self, Group};
use crate::{Output, markup::Markup, unknown::Doubt};
use kadmit_analysis::{
    impact::{Effect, Impact},
    unknown::Conclusion,
};

/// The report as a page.
pub fn html(impact: &Impact) -> Output {
    let mut page = Markup::default();
    page.tags(include_str!("head.html")).tags(match impact.verdict() {
        Conclusion::Ok => "<h1 class=\"good\">",
        Conclusion::Fail => "<h1 class=\"bad\">",
        Conclusion::Unknown => "<h1 class=\"notable\">",
    });
    page.text(format!("{}: {}", impact.verdict(), words::summary(impact))).tags("</h1>\n");
    page.tags("<p class=\"faint\">").text(words::basis(impact)).tags("</p>\n");
    if impact.is_what_if {
        page.tags("<p class=\"notable\">").text(crate::WHAT_IF).tags("</p>\n");
    }
    for object in impact.change.iter().flat_map(|check| &check.objects) {
        if let Some(refusal) = &object.diagnosis {
            page.tags("<section><h2 class=\"bad\">").text(format!("The change is refused: {}", object.target));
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
        page.tags("<section><h2 class=\"notable\">Unknown</h2><p>").text(message);
        page.tags("</p><p class=\"faint\">").text(supply).tags("</p></section>\n");
    }
    if !impact.doubts.assumed_allowed.is_empty() {
        page.tags("<p>Assumed to allow: ").text(impact.doubts.assumed_allowed.join(", ")).tags("</p>\n");
    }
    page.tags("</main>\n</html>\n");
    Output::markup(page)
}

fn write_group(page: &mut Markup, group: &Group) {
    let first = &group.members[0];
    let is_refused = first.effect == Effect::Refused && !first.is_idle;
    page.tags(if is_refused { "<section><h2 class=\"bad\">" } else { "<section><h2 class=\"notable\">" });
    page.text(format!("{} {}", group.members.len(), group.title)).tags("</h2>\n");
    for members in group.members.chunk_by(|one, other| one.owner.namespace == other.owner.namespace) {
        page.tags(if is_refused { "<details open><summary>" } else { "<details><summary>" });
        page.text(format!("{} {}", members.len(), words::namespace(&members[0]))).tags("</summary><dl>\n");
        for affected in members {
            page.tags("<dt><b>").text(format!("{} {}", affected.owner.kind, affected.owner.name));
            page.tags("</b>: ").text(words::probe(affected)).tags("</dt><dd><pre>");
            page.text(words::details(affected).join("\n")).tags("</pre></dd>\n");
        }
        page.tags("</dl></details>\n");
    }
    page.tags("</section>\n");
}
