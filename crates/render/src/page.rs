//! The palette of all commands, and text that is written in it.

use std::fmt::{Display, Write};

use anstyle::{AnsiColor, Style};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ink {
    #[default]
    Plain,
    Strong,
    Faint,
    Red,
    Green,
    Yellow,
    Magenta,
    Cyan,
}

impl Ink {
    /// `{style}` switches it on, and `{style:#}` off.
    pub fn style(self) -> Style {
        match self {
            Ink::Plain => Style::new(),
            Ink::Strong => Style::new().bold(),
            Ink::Faint => Style::new().dimmed(),
            Ink::Red => AnsiColor::Red.on_default(),
            Ink::Green => AnsiColor::Green.on_default(),
            Ink::Yellow => AnsiColor::Yellow.on_default(),
            Ink::Magenta => AnsiColor::Magenta.on_default(),
            Ink::Cyan => AnsiColor::Cyan.on_default(),
        }
    }
}

/// Text that may be coloured.
#[derive(Clone, Debug, Default)]
pub struct Page {
    pub text: String,
    is_coloured: bool,
}

impl Page {
    pub fn new(is_coloured: bool) -> Page {
        Page { text: String::new(), is_coloured }
    }

    pub fn write(&mut self, ink: Ink, text: impl Display) {
        self.write_in(ink.style(), text);
    }

    pub fn write_bold(&mut self, ink: Ink, text: impl Display) {
        self.write_in(ink.style().bold(), text);
    }

    pub fn line(&mut self, ink: Ink, text: impl Display) {
        self.write(ink, text);
        self.text.push('\n');
    }

    fn write_in(&mut self, style: Style, text: impl Display) {
        let _ =
            if self.is_coloured { write!(self.text, "{style}{text}{style:#}") } else { write!(self.text, "{text}") };
    }
}
