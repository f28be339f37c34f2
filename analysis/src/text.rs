//! Keeps a user's text as text, wherever it is shown.

use std::borrow::Cow;

/// Spells out the characters that a terminal would obey instead of showing, such as `\u{1b}` and `\n`.
pub fn printable(text: &str) -> Cow<'_, str> {
    // Beside the control characters, those that break lines or reverse the direction of writing.
    let is_obeyed =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_obeyed) {
        return Cow::Borrowed(text);
    }
    text.chars()
        .map(|c| if is_obeyed(c) { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

/// Puts an apostrophe before what a spreadsheet would run as a formula.
pub fn inert(text: &str) -> Cow<'_, str> {
    let text = printable(text);
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@'])
        && !text.parse().is_ok_and(f64::is_finite);
    if is_formula { format!("'{text}").into() } else { text }
}

/// Escapes what Markdown would read as markup within a line, and little else, so that the source
/// stays readable.
pub(crate) fn markdown(text: &str) -> String {
    let text = printable(text);
    let mut escaped = String::with_capacity(text.len());
    for (offset, c) in text.char_indices() {
        let (before, after) = (&text[..offset], &text[offset + c.len_utf8()..]);
        let is_markup = match c {
            '_' => {
                !(before.ends_with(char::is_alphanumeric)
                    && after.starts_with(char::is_alphanumeric))
            }
            '&' => !after.starts_with(' '),
            _ => "\\`*[]<>|~#$".contains(c),
        };
        if is_markup {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// The letters of Greek from α and from Α on, as LaTeX's mathematics has them.
const GREEK: [(char, &str); 2] = [
    (
        'α',
        r"\alpha \beta \gamma \delta \epsilon \zeta \eta \theta \iota \kappa \lambda \mu \nu \xi o \pi \rho \varsigma \sigma \tau \upsilon \phi \chi \psi \omega",
    ),
    (
        'Α',
        r"A B \Gamma \Delta E Z H \Theta I K \Lambda M N \Xi O \Pi P \Sigma \Sigma T \Upsilon \Phi X \Psi \Omega",
    ),
];

/// Writes text for pdfLaTeX. A character that it has no glyph for is spelt by its code, as `U+4E2D`.
pub(crate) fn latex(text: &str) -> String {
    let text = printable(text);
    let escape = |(offset, c): (usize, char)| -> Cow<'_, str> {
        let (before, rest) = text.split_at(offset);
        let (itself, after) = rest.split_at(c.len_utf8());
        let is_minus =
            || !before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_numeric);
        match c {
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{c}").into(),
            '-' if is_minus() => "$-$".into(),
            // Each could join a ligature, or be taken as an argument of the `\\` before it.
            '-' | '[' | ']' | '*' | '`' | '\'' | ','
                if before.is_empty() || before.ends_with([c, '!', '?']) =>
            {
                format!("{{}}{c}").into()
            }
            '"' if before.is_empty() || before.ends_with([' ', '(']) => "``".into(),
            _ => symbol(c).map_or_else(|| letter(c, itself), Cow::Borrowed),
        }
    };
    text.char_indices().map(escape).collect()
}

fn symbol(c: char) -> Option<&'static str> {
    Some(match c {
        '"' => "''",
        '\\' => r"\textbackslash{}",
        '^' => r"\textasciicircum{}",
        '~' => r"\textasciitilde{}",
        '<' => "$<$",
        '>' => "$>$",
        '|' => "$|$",
        '±' => r"$\pm$",
        '×' => r"$\times$",
        '≈' => r"$\approx$",
        '≠' => r"$\ne$",
        '≤' => r"$\le$",
        '≥' => r"$\ge$",
        '–' => "--",
        _ => return None,
    })
}

fn letter(c: char, itself: &str) -> Cow<'_, str> {
    let is_latin = || ('À'..='ž').contains(&c) && !"ĦħĸĿŀŉŦŧ".contains(c);
    if c.is_ascii() || is_latin() || "—‘’“”…°µ²³".contains(c) {
        return itself.into();
    }
    let name = |(first, all): &(char, &'static str)| {
        all.split(' ').nth((c as usize).checked_sub(*first as usize)?)
    };
    GREEK
        .iter()
        .find_map(name)
        .map_or_else(|| format!("U+{:04X}", c as u32), |it| format!("${it}$"))
        .into()
}
