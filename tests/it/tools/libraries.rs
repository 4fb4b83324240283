//! A wheel that opens a tool's library.

use super::with_tools;
use crate::support::*;

const CODE: &str = "import ctypes, os
library = ctypes.CDLL(os.path.join(os.path.dirname(__file__), 'decoder.so'))";

fn codec(answer: u8) -> Library {
    Library::new()
        .code(&format!("int answer(void) {{ return {answer}; }}"))
        .flag("-Wl,-soname,libcodec.so.7")
}

#[test]
fn a_wheel_finds_a_tools_library_from_a_bare_python_whatever_the_search_path_says() {
    let (server, mut project) = with_tools("");
    let tool = Tool::empty("codec 7").file("lib/libcodec.so.7.1", codec(7).bytes());
    server.add_tool(&tool.link("lib/libcodec.so.7", "libcodec.so.7.1"));
    let wheel =
        Wheel::new("video 1").library("video/decoder.so", &Library::new().needs("libcodec.so.7"));
    server.add(&wheel.file("video/__init__.py", CODE));
    project
        .write("gpuenv.toml", "dependencies = ['video']\ntools = ['codec']")
        .run("install")
        .ok();

    project.write("../stale/libcodec.so.7", codec(1).bytes());
    project.set_path("LD_LIBRARY_PATH", "../stale");
    let script = ".venv/bin/python -c 'import video; print(video.library.answer())'";
    assert_eq!(project.shell(script).ok().stdout, "7\n");
    assert_eq!(
        super::output(&project, "printenv LD_LIBRARY_PATH"),
        project.path("../stale").to_str().unwrap()
    );
}
