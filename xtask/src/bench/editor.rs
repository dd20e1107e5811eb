//! The editor's server: how long after a keystroke its findings are there.

use std::fs;
use std::io::BufReader;
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::time::Instant;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use super::inputs::Inputs;
use crate::Result;

/// Typed key by key, so that the source has an error after most keys. In the end it is a load whose wait is missing.
const TYPED: &str = "\tds_read_b32 v1, v0\n\tv_mov_b32 v2, v1\n";
const SCREEN_LINES: usize = 60;

struct Session {
    server: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    uri: String,
    /// The last number given to a request or a version.
    count: i32,
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

impl Session {
    fn open(inputs: &Inputs, path: &Path, text: &str) -> Result<Session> {
        let mut server = inputs.gfxasm.word("lsp").command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) = server.stdin.take().zip(server.stdout.take()).ok_or("the server has no pipes")?;
        let uri = format!("file://{}", path.canonicalize()?.display()).replace('%', "%25");
        let mut session = Session { server, input, output: BufReader::new(output), uri, count: 0 };
        session.ask("initialize", json!({ "capabilities": {} }))?;
        session.notify("initialized", json!({}))?;
        let item = json!({ "uri": session.uri, "languageId": "amdgcn", "version": 0, "text": text });
        session.notify("textDocument/didOpen", json!({ "textDocument": item }))?;
        Ok(session)
    }

    fn notify(&mut self, method: &str, parameters: Value) -> Result {
        Ok(Message::from(Notification::new(method.into(), parameters)).write(&mut self.input)?)
    }

    fn read(&mut self) -> Result<Message> {
        Ok(Message::read(&mut self.output)?.ok_or("the server has ended")?)
    }

    fn ask(&mut self, method: &str, mut parameters: Value) -> Result<Value> {
        self.count += 1;
        parameters["textDocument"] = json!({ "uri": self.uri });
        Message::from(Request::new(self.count.into(), method.into(), parameters)).write(&mut self.input)?;
        loop {
            if let Message::Response(response) = self.read()? {
                return Ok(response.response_result.map_err(|error| error.message)?);
            }
        }
    }

    /// Waits for the findings of a version.
    fn findings(&mut self, version: i32) -> Result<Vec<Value>> {
        loop {
            if let Message::Notification(it) = self.read()?
                && it.params["version"] == version
            {
                return Ok(it.params["diagnostics"].as_array().ok_or("expected diagnostics")?.clone());
            }
        }
    }

    fn press(&mut self, key: char, at: &Value) -> Result<Vec<Value>> {
        self.count += 1;
        let (document, change) = (
            json!({ "uri": self.uri, "version": self.count }),
            json!({ "range": { "start": at, "end": at }, "text": key }),
        );
        self.notify("textDocument/didChange", json!({ "textDocument": document, "contentChanges": [change] }))?;
        self.findings(self.count)
    }
}

fn timed<T>(times: &mut Vec<f64>, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    work().inspect(|_| times.push(start.elapsed().as_secs_f64() * 1e3))
}

fn row(inputs: &Inputs, title: &str, path: &Path) -> Result {
    let text = fs::read_to_string(path)?;
    let (lines, mut session) = (text.lines().count(), Session::open(inputs, path, &text)?);
    session.findings(0)?;
    let is_instruction = |(_, line): &(usize, &str)| line.trim_start().starts_with("v_");
    let (first, _) =
        text.lines().enumerate().skip(lines / 2).find(is_instruction).ok_or("no instruction to type before")?;
    let position = |line: usize, character: usize| json!({ "line": line, "character": character });
    let screen = json!({ "range": { "start": position(first, 0), "end": position(first + SCREEN_LINES, 0) } });
    let (mut times, mut findings, (mut line, mut column)) = ([const { Vec::new() }; 3], Vec::new(), (first, 0));
    for key in TYPED.chars() {
        findings = timed(&mut times[0], || session.press(key, &position(line, column)))?;
        (line, column) = if key == '\n' { (line + 1, 0) } else { (line, column + 1) };
        timed(&mut times[1], || {
            session.ask("textDocument/semanticTokens/range", screen.clone())?;
            session.ask("textDocument/inlayHint", screen.clone())
        })?;
        timed(&mut times[2], || session.ask("textDocument/hover", json!({ "position": position(first, 1) })))?;
    }
    if !findings.iter().any(|it| it["code"] == "missing-wait" && it["range"]["start"]["line"] == first + 1) {
        return Err("the missing wait that was typed is not found".into());
    }
    let cells = times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        format!("{:.0} ms, {:.0} ms", times[times.len() / 2], times[times.len() - 1])
    });
    println!("| {title} | {} | {} |", super::grouped(lines), cells.join(" | "));
    Ok(())
}

/// `given` is a source of the user's, which stands for the generated ones.
pub fn run(inputs: &mut Inputs, given: Option<&Path>) -> Result {
    println!(
        "\n| The editor: median and slowest of {} keys | Lines | Findings | Then a screen's colours and hints | Then a hover |",
        TYPED.len()
    );
    println!("| --- | ---: | ---: | ---: | ---: |");
    if let Some(path) = given {
        return row(inputs, &path.file_name().unwrap_or_default().display().to_string(), path);
    }
    for (title, kernels) in [("One long kernel", 1), ("Many kernels", 64)] {
        let path = inputs.edited_source(kernels)?;
        row(inputs, title, &path)?;
    }
    Ok(())
}
