//! `sayso generate`: the manual pages and shell completions, for packaging.

use std::fs::{File, create_dir_all};
use std::path::PathBuf;

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Command, Failure};

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder to write under, such as /usr/share
    share: PathBuf,
}

pub fn run(Arguments { share }: Arguments) -> Result<(), Failure> {
    let completions = [
        (Shell::Bash, "bash-completion/completions", "sayso"),
        (Shell::Zsh, "zsh/vendor-completions", "_sayso"),
        (Shell::Fish, "fish/vendor_completions.d", "sayso.fish"),
    ];
    for (shell, folder, name) in completions {
        create_dir_all(share.join(folder))?;
        clap_complete::generate(
            shell,
            &mut Command::command(),
            "sayso",
            &mut File::create(share.join(folder).join(name))?,
        );
    }
    create_dir_all(share.join("man/man1"))?;
    Ok(clap_mangen::generate_to(Command::command(), share.join("man/man1"))?)
}
