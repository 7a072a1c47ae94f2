//! Text that is cut away does not reach the model, and text that only seems so does.

use super::outline::{outline, reads};
use super::sees;
use crate::support::*;

const CUT_AWAY: &[&str] = &[
    "position:absolute;clip:rect(0,0,0,0)",
    "position:absolute;clip:rect(1px,1px,1px,1px)",
    "position:fixed;top:9px;clip:rect(auto,0,auto,auto)",
    "clip-path:inset(50%)",
    "clip-path:inset(0 100% 0 0 round 3px)",
    "clip-path:inset(0 0 0 50%)",
    "clip-path:circle(0)",
    "clip-path:circle(at 0 0)",
    "clip-path:ellipse(0 50% at 0 50%)",
    "clip-path:polygon(0 0,0 0,0 0)",
    "clip-path:polygon(0 0,100% 100%,50% 50%)",
    "clip-path:xywh(0 0 1px 1px)",
    "clip-path:rect(0 0 0 0)",
    "clip-path:path(\"M0 0h1v1z\")",
    "clip-path:shape(from 0 0,line to 0 0,close)",
    "clip-path:url(#nothing)",
    "height:0;overflow:hidden",
    "width:0;overflow-x:clip",
    "height:1px;contain:paint",
    "height:0;padding-top:80px;overflow:hidden",
    "text-indent:-999px",
    "text-indent:-999px;overflow:hidden",
    "text-indent:-999px;overflow-x:hidden",
    "text-indent:100%;white-space:nowrap;overflow:hidden",
    "position:absolute;left:-999px",
    "position:absolute;top:-9999px",
];

#[test]
fn each_way_to_clip_text_hides_it() {
    let numbered = |(place, css)| format!("<div style='{css}'>Case <b>{place}</b></div>");
    let hidden: String = CUT_AWAY.iter().enumerate().map(numbered).collect();
    let path = "<svg width=0 height=0><clipPath id=nothing><rect width=0 height=0 /></clipPath></svg>";
    for wrapper in ["", "overflow:hidden;position:relative"] {
        let page = format!("{path}<div style='{wrapper}'>Menu{hidden}</div>");
        assert_eq!(outline(&page), "Menu\n", "inside {wrapper:?}");
    }
}

#[test]
fn a_clip_hides_only_what_lies_outside_it() {
    let styled = |css: &str| format!("<div style='{css}'>seen</div>");
    let pane = "<div style='clip-path:inset(0 round 9px)'><div style='height:100px;overflow:auto'>\
        <p style='margin:0;padding-top:882px;line-height:18px'>seen</div></div>";
    reads(&[
        ("rounded", &styled("clip-path:inset(0 round 9px)"), "seen"),
        ("slanted", &styled("clip-path:polygon(0 0,100% 0,calc(100% - 9px) 100%,0 100%)"), "seen"),
        ("not positioned", &styled("clip:rect(0,0,0,0)"), "seen"),
        ("second line", "<div style='height:18px;overflow:hidden'>seen<p>unseen</div>", "seen"),
        ("pane", pane, "(a pane that scrolls, at 0 to 100 of 900 px)\nseen"),
        (
            "menu that escapes",
            "<div style='height:18px;overflow:hidden'>a<div style='position:absolute;margin-top:40px'>seen</div></div>",
            "a\nseen",
        ),
        (
            "for screen readers",
            "<button><span style='position:absolute;clip-path:inset(50%)'>Close</span></button>",
            "[] button \"Close\"",
        ),
        (
            "beside a name",
            "<button aria-label=Cart>3 items<span style='position:absolute;clip-path:inset(50%)'>unseen</span></button>",
            "[] button \"Cart\" text=\"3 items\"",
        ),
    ]);
}

#[test]
fn a_clipped_announcement_is_not_told() {
    let page = "<button onclick=\"one.textContent = 'Clip' + 'ped'; two.innerHTML = 'Sa' + 'ved<p style=clip-path:circle(0)>Clip' + 'ped';\
        setTimeout(() => two.textContent = '', 30)\">Save</button><p id=one role=status style=clip-path:inset(50%)></p><div id=two role=status></div>";
    let prompt = sees(Site::new(page), vec![click("Save")], &[]).last_prompt();
    assert!(prompt.contains("Saved") && !prompt.contains("Clipped"), "{prompt}");
}
