//! Finding the installed LLVM.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::Result;
use crate::call::Call;

#[derive(clap::Args)]
pub struct Choice {
    /// The llvm-mc to compare with [default: $LLVM_MC, or else the newest on the PATH or in ROCm]
    #[arg(long, value_name = "PATH")]
    llvm_mc: Option<PathBuf>,
}

pub struct Llvm {
    mc: PathBuf,
    pub version: String,
}

impl Choice {
    pub fn find(&self) -> Result<Llvm> {
        if let Some(given) = self.llvm_mc.clone().or_else(|| env::var_os("LLVM_MC").map(PathBuf::from)) {
            return Llvm::at(given);
        }
        let path = env::var_os("PATH").unwrap_or_default();
        let directories = env::split_paths(&path).chain(["/opt/rocm/llvm/bin".into()]);
        let files = directories.filter_map(|directory| fs::read_dir(directory).ok()).flatten().flatten();
        let named = files.filter(|file| file.file_name().to_str().is_some_and(is_mc));
        let newest = named.filter_map(|file| Llvm::at(file.path()).ok()).max_by_key(|llvm| numbers(&llvm.version));
        Ok(newest.ok_or("there is no llvm-mc with the amdgcn target on the PATH: install LLVM, or give --llvm-mc")?)
    }
}

fn is_mc(name: &str) -> bool {
    name == "llvm-mc" || name.strip_prefix("llvm-mc-").is_some_and(|suffix| suffix.parse::<u32>().is_ok())
}

fn numbers(version: &str) -> Vec<u32> {
    version.split('.').map_while(|part| part.parse().ok()).collect()
}

impl Llvm {
    fn at(mc: PathBuf) -> Result<Llvm> {
        let about = Call::new(&mc).word("--version").output()?;
        // gfxasm answers to LLVM's names too, and would agree with itself.
        let is_llvm = about.contains("amdgcn") && !about.starts_with("gfxasm");
        match about.split_once("LLVM version ").and_then(|(_, rest)| rest.split_whitespace().next()) {
            Some(version) if is_llvm => Ok(Llvm { mc, version: version.into() }),
            _ => Err(format!("{} is not an LLVM with the amdgcn target", mc.display()).into()),
        }
    }

    pub fn mc(&self) -> Call {
        Call::new(&self.mc)
    }

    /// Another tool of the same release.
    pub fn tool(&self, name: &str) -> Result<Call> {
        let beside = |mc: &Path| Some(mc.with_file_name(mc.file_name()?.to_str()?.replace("llvm-mc", name)));
        let places = [Some(self.mc.clone()), self.mc.canonicalize().ok()];
        let mut tools = places.iter().flatten().filter_map(|mc| beside(mc)).filter(|tool| *tool != self.mc);
        let found = tools.find(|tool| Call::new(tool).word("--version").output().is_ok());
        Ok(Call::new(found.ok_or_else(|| format!("there is no {name} beside {}", self.mc.display()))?))
    }

    /// The names of the amdgcn processors that it knows.
    pub fn processors(&self) -> Result<Vec<String>> {
        let help = self.mc().words("-triple=amdgcn -mcpu=help").attempt()?;
        let text = String::from_utf8_lossy(&[help.stdout, help.stderr].concat()).into_owned();
        let rows = text.lines().filter(|line| line.contains("Select the gfx"));
        let mut names: Vec<String> = rows.filter_map(|row| Some(row.split_whitespace().next()?.into())).collect();
        names.sort();
        names.dedup();
        Ok(names)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_and_names_are_told_apart() {
        assert!(is_mc("llvm-mc") && is_mc("llvm-mc-22") && !is_mc("llvm-mca") && !is_mc("llvm-mc-assemble-fuzzer"));
        assert!(numbers("22.0.0git") > numbers("9.0.1"));
    }
}
