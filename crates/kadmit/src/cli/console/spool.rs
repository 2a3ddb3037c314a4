//! Output that never waits for its reader, so that a server goes on answering when no one empties its pipe.

use anstream::{ColorChoice, adapter::strip_str};
use kadmit_report::Output;
use std::{
    io::Write,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
        mpsc::{self, Sender},
    },
    thread,
    time::{Duration, Instant},
};

/// What is printed while this much is unread is left out.
const MOST_BYTES: usize = 8 << 20;
/// At the end, a reader that takes nothing for this long is given up.
const PATIENCE: Duration = Duration::from_secs(2);

pub(in crate::cli) struct Spool {
    sender: Sender<String>,
    has_colour: bool,
    unwritten_bytes: Arc<AtomicUsize>,
    dropped_lines: AtomicUsize,
}

impl Spool {
    pub(in crate::cli) fn new(mut stream: impl Write + Send + 'static, colour: ColorChoice) -> Self {
        let (sender, receiver) = mpsc::channel::<String>();
        let unwritten_bytes = Arc::new(AtomicUsize::new(0));
        let unwritten = unwritten_bytes.clone();
        thread::spawn(move || {
            for text in receiver {
                // A reader that has gone away is no error.
                let _ = stream.write_all(text.as_bytes()).and_then(|()| stream.flush());
                unwritten.fetch_sub(text.len(), SeqCst);
            }
        });
        let has_colour = colour != ColorChoice::Never;
        Self { sender, has_colour, unwritten_bytes, dropped_lines: AtomicUsize::new(0) }
    }

    pub(in crate::cli) fn print(&self, output: impl Into<Output>) {
        let text = output.into().render(super::secrets());
        if self.unwritten_bytes.load(SeqCst) > MOST_BYTES {
            self.dropped_lines.fetch_add(text.lines().count(), SeqCst);
            return;
        }
        self.tell_of_dropped_lines();
        self.send(if self.has_colour { text } else { strip_str(&text).to_string() });
    }

    /// Waits until all is written, or the reader has stopped.
    pub(in crate::cli) fn drain(&self) {
        self.tell_of_dropped_lines();
        let mut left = usize::MAX;
        let mut last_progress = Instant::now();
        while left > 0 && last_progress.elapsed() < PATIENCE {
            thread::sleep(Duration::from_millis(1));
            let now_left = self.unwritten_bytes.load(SeqCst);
            if now_left < left {
                last_progress = Instant::now();
            }
            left = now_left;
        }
    }

    fn tell_of_dropped_lines(&self) {
        let lines = self.dropped_lines.swap(0, SeqCst);
        if lines > 0 {
            self.send(format!("kadmit left out {lines} lines here, because no one read its output\n"));
        }
    }

    fn send(&self, text: String) {
        self.unwritten_bytes.fetch_add(text.len(), SeqCst);
        self.sender.send(text).expect("the writer lives as long as its sender");
    }
}

#[cfg(test)]
mod tests {
    use super::{ColorChoice, MOST_BYTES, Output, Spool};
    use std::io::{self, Read};

    #[test]
    fn what_no_one_reads_is_counted_past_the_limit() {
        let (mut reader, writer) = io::pipe().unwrap();
        let spool = Spool::new(writer, ColorChoice::Never);
        let filler = "x".repeat(MOST_BYTES) + "\n";
        spool.print(Output::text(filler.as_str()));
        spool.print(Output::text("one\ntwo\n"));

        reader.read_exact(&mut vec![0; filler.len()]).unwrap();
        spool.drain();
        spool.print(Output::text("three\n"));
        drop(spool);
        let rest = io::read_to_string(reader).unwrap();
        assert_eq!(rest, "kadmit left out 2 lines here, because no one read its output\nthree\n");
    }
}
