//! `aoi-tui` in a pseudo-terminal.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::{binary, eventually};

pub struct Screen {
    pub process: Box<dyn Child + Send + Sync>,
    terminal: Box<dyn MasterPty>,
    keyboard: Box<dyn Write + Send>,
    parser: Arc<Mutex<vt100::Parser>>,
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { rows, cols, ..PtySize::default() }
}

impl Screen {
    pub fn open(arguments: &[&str], columns: u16, rows: u16) -> Self {
        let pair = native_pty_system().openpty(size(columns, rows)).unwrap();
        let mut command = CommandBuilder::new(binary("aoi-tui"));
        command.args(arguments);
        command.env_remove("NO_COLOR");
        let (parser, mut output) = (
            Arc::new(Mutex::new(vt100::Parser::new(rows, columns, 0))),
            pair.master.try_clone_reader().unwrap(),
        );
        let shared = parser.clone();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(len @ 1..) = output.read(&mut buffer) {
                shared.lock().unwrap().process(&buffer[..len]);
            }
        });
        let (process, keyboard) =
            (pair.slave.spawn_command(command).unwrap(), pair.master.take_writer().unwrap());
        Self { process, terminal: pair.master, keyboard, parser }
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        self.parser.lock().unwrap().screen_mut().set_size(rows, columns);
        self.terminal.resize(size(columns, rows)).unwrap();
    }

    pub fn now(&self) -> vt100::Screen {
        self.parser.lock().unwrap().screen().clone()
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        let found = eventually(|| self.now().contents().contains(text).then_some(()));
        assert!(found.is_some(), "no {text:?} in\n{}", self.now().contents());
    }

    /// Waits for a clean exit that leaves the terminal as it was found.
    #[track_caller]
    pub fn assert_restored(&mut self) {
        assert!(eventually(|| self.process.try_wait().unwrap()).expect("it exits").success());
        let is_plain = |it: vt100::Screen| {
            !it.alternate_screen()
                && !it.hide_cursor()
                && it.mouse_protocol_mode() == vt100::MouseProtocolMode::None
        };
        assert!(eventually(|| is_plain(self.now()).then_some(())).is_some());
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        if matches!(self.process.try_wait(), Ok(None)) {
            let _ = self.process.kill();
        }
    }
}
