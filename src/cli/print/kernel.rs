//! What `kernel` prints.

use crate::cli::json;
use crate::cli::output::Output;
use crate::commands::kernel::Kernel;

pub fn kernel(output: Output, kernel: &Kernel) {
    let Kernel {
        name,
        display_name,
        folder,
    } = kernel;
    output.line(format!(
        "Registered the kernel {name}, shown as \"{display_name}\", in {}",
        folder.display()
    ));
    output.json(|| json::Kernel {
        name,
        display_name,
        path: folder.to_string_lossy(),
    });
}
