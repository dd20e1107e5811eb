//! `gfxasm offload-bundler`: clang-offload-bundler, for the binary bundles that hold code objects.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

use gfxasm::unstable::{OpenBundle, bundle};
use gfxasm::{Input, Loader};

use super::flags::{Tool, flags, refused};
use super::{answer, decimal, is_on, version_text};
use crate::{Destination, Failure, Outcome, input};

/// clang 22's choices for a compressed bundle: the version of its header, and zstd's level.
const COMPRESSION: (u16, i32) = (3, 3);

#[derive(Default)]
pub struct BundlerCall {
    file_type: Option<String>,
    targets: Vec<EntryId>,
    inputs: Vec<PathBuf>,
    outputs: Vec<PathBuf>,
    unbundles: bool,
    lists: bool,
    allows_missing: bool,
    mixes_kinds: bool,
    alignment: Option<u32>,
    compresses: Option<bool>,
    level: Option<i32>,
}

pub const TOOL: Tool<BundlerCall> = Tool {
    command: "offload-bundler",
    about: "clang-offload-bundler, for bundles of code objects",
    example: "gfxasm offload-bundler -type=o -targets=hipv4-amdgcn-amd-amdhsa--gfx942 -input=k.co -output=k.hipfb",
    groups_letters: false,
    input: |_, path| Err(Failure::usage(format!("{}: files are given with -input and -output", path.display()))),
    flags: flags! { |call, value|
        Value ["type"] "o|bc|gch|ast": "The kind of file; all of these make the same bundle" => match value {
            "o" | "bc" | "gch" | "ast" => call.file_type = Some(value.into()),
            _ => return Err(Failure::usage(format!("-type={value}: bundles of text and archives are not implemented"))),
        };
        Value ["targets"] "ID,...": "The entries, each as KIND-TRIPLE-TARGET, in the order of their files"
            => call.targets.extend(value.split(',').map(EntryId::parse));
        Value ["input"] "FILE": "A file to read (may be repeated)" => call.inputs.push(value.into());
        Value ["inputs"] "FILE,...": "Several" => call.inputs.extend(value.split(',').map(PathBuf::from));
        Value ["output"] "FILE": "A file to write (may be repeated)" => call.outputs.push(value.into());
        Value ["outputs"] "FILE,...": "Several" => call.outputs.extend(value.split(',').map(PathBuf::from));
        Optional ["unbundle"] "BOOL": "Take the entries out of a bundle" => call.unbundles = is_on(value)?;
        Optional ["list"] "BOOL": "Print the IDs of a bundle's entries" => call.lists = is_on(value)?;
        Optional ["allow-missing-bundles"] "BOOL": "Write an empty file for an entry that is not there"
            => call.allows_missing = is_on(value)?;
        Optional ["hip-openmp-compatible"] "BOOL": "Take HIP's entries for OpenMP's, and the reverse"
            => call.mixes_kinds = is_on(value)?;
        Value ["bundle-align"] "N": "Start each entry at a multiple of this [default: 1]"
            => call.alignment = Some(Some(decimal(value)?).filter(|&size| size > 0).ok_or_else(|| refused(value))?);
        Optional ["compress"] "BOOL": "Compress the bundle with zstd" => call.compresses = Some(is_on(value)?);
        Value ["compression-level"] "N": "zstd's level [default: 3]" => call.level = Some(decimal(value)?);
        Optional ["verbose", "check-input-archive"] "BOOL": "Accepted; they change no file" => {};
        Switch ["version"]: "Print the version" => answer(version_text("clang-offload-bundler"))?;
    },
};

/// What a bundle calls an entry, in the form that clang 22 writes: `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`.
#[derive(Clone, PartialEq, Eq, Hash)]
struct EntryId {
    kind: String,
    /// Four parts.
    triple: String,
    /// Empty for the host.
    target: String,
}

impl EntryId {
    fn parse(text: &str) -> EntryId {
        // Older tools leave parts of the triple out, so a target ID is known by its start.
        let (head, target) = text.find("-gfx").map_or((text, ""), |at| (&text[..at], &text[at + 1..]));
        let mut parts = head.splitn(6, '-');
        let [kind, architecture, vendor, os, environment] =
            [(); 5].map(|()| parts.next().filter(|part| !part.is_empty()).unwrap_or("unknown"));
        let environment = if os == "amdhsa" { "" } else { environment };
        let target = parts.next().filter(|_| target.is_empty()).unwrap_or(target).into();
        EntryId { kind: kind.into(), triple: [architecture, vendor, os, environment].join("-"), target }
    }

    fn processor(&self) -> &str {
        self.target.split(':').next().unwrap_or_default()
    }

    fn features(&self) -> BTreeSet<&str> {
        self.target.split(':').skip(1).collect()
    }

    /// Whether this entry serves a request, which must state each feature that the entry fixes.
    fn serves(&self, wanted: &EntryId, mixes_kinds: bool) -> bool {
        let is_hip = |id: &EntryId| id.kind.starts_with("hip") || mixes_kinds && id.kind == "openmp";
        (self.kind == wanted.kind || is_hip(self) && is_hip(wanted))
            && (&self.triple, self.processor()) == (&wanted.triple, wanted.processor())
            && self.features().is_subset(&wanted.features())
    }

    /// Whether one fixes a feature of their processor that the other leaves open, so that a device could take either.
    fn conflicts_with(&self, other: &EntryId) -> bool {
        let [own, others] =
            [self, other].map(|id| Vec::from_iter(id.features().iter().map(|it| it.trim_end_matches(['+', '-']))));
        self.processor() == other.processor() && own != others
    }
}

impl fmt::Display for EntryId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}-{}-{}", self.kind, self.triple, self.target)
    }
}

/// The value of one of clang's environment variables, if it is set.
fn variable<T: std::str::FromStr>(name: &str) -> Outcome<Option<T>> {
    let read = |text: String| text.parse().map_err(|_| Failure::usage(format!("{name} is not a number")));
    std::env::var(name).ok().map(read).transpose()
}

impl BundlerCall {
    fn validate(&self) -> Outcome {
        let (inputs, outputs, targets) = (self.inputs.len(), self.outputs.len(), self.targets.len());
        let (mut seen, mut first_of_processor) = (HashSet::new(), HashMap::new());
        for id in &self.targets {
            let other = *first_of_processor.entry(id.processor()).or_insert(id);
            if !["host", "hip", "hipv4", "openmp"].contains(&&*id.kind) {
                return Err(Failure::usage(format!("{id}: the kinds of entry are host, hip, hipv4 and openmp")));
            } else if !seen.insert(id) {
                return Err(Failure::usage(format!("{id} is among the targets twice")));
            } else if other.conflicts_with(id) {
                return Err(Failure::usage(format!("{other} and {id} conflict: only one of them fixes a feature")));
            }
        }
        let hosts = self.targets.iter().filter(|id| id.kind == "host").count();
        let needs_host = self.targets.iter().any(|id| !id.kind.starts_with("hip"));
        Err(Failure::usage(match (self.lists, self.unbundles) {
            _ if self.file_type.is_none() => "-type is needed, such as -type=o",
            (true, _) if self.unbundles || (inputs, outputs, targets) != (1, 0, 0) => "-list takes one -input alone",
            (true, _) => return Ok(()),
            _ if targets == 0 => "-targets is needed",
            (_, true) if (inputs, outputs) != (1, targets) => {
                "-unbundle takes one -input, and an -output for each target"
            }
            (_, false) if (inputs, outputs) != (targets, 1) => {
                "a bundle takes an -input for each target, and one -output"
            }
            _ if hosts > 1 || !self.unbundles && needs_host && hosts == 0 => "exactly one target must be the host",
            _ => return Ok(()),
        }))
    }

    /// With `-type=o`, clang keeps the entries of a host's object in sections of that object.
    fn refuse_host_object(&self, input: &Input) -> Outcome {
        let is_host_object = match input.bytes() {
            [0x7f, b'E', b'L', b'F', ..] => gfxasm::CodeObject::new(input.bytes()).is_err(),
            // COFF for x86-64.
            bytes => bytes.starts_with(b"\x64\x86"),
        };
        if is_host_object && self.file_type.as_deref() == Some("o") {
            return Err(Failure::input(format!(
                "{}: bundles inside a host's object are not implemented",
                input.name()
            )));
        }
        Ok(())
    }

    fn bundle(&self, inputs: &[Input]) -> Outcome {
        let hosts = self.targets.iter().zip(inputs).filter(|(id, _)| id.kind == "host");
        hosts.into_iter().try_for_each(|(_, input)| self.refuse_host_object(input))?;
        let ids: Vec<String> = self.targets.iter().map(EntryId::to_string).collect();
        let entries: Vec<_> = ids.iter().zip(inputs).map(|(id, input)| (id.as_bytes(), input.bytes())).collect();
        let version = variable("COMPRESSED_BUNDLE_FORMAT_VERSION")?.unwrap_or(COMPRESSION.0);
        let level = self.level.or(variable("OFFLOAD_BUNDLER_COMPRESSION_LEVEL")?).unwrap_or(COMPRESSION.1);
        let compresses = self.compresses.unwrap_or(variable("OFFLOAD_BUNDLER_COMPRESS")? == Some(1u8));
        let bytes = bundle(&entries, self.alignment.unwrap_or(1).into(), compresses.then_some((version, level)))?;
        Ok(Destination::save(&self.outputs[0], bytes)?)
    }

    fn unbundle(&self, input: &Input) -> Outcome {
        self.refuse_host_object(input)?;
        let opened = OpenBundle::of(input)?;
        let written = opened.as_ref().map(OpenBundle::ids).unwrap_or_default();
        if self.lists {
            return Destination::print(written.iter().map(|id| format!("{}\n", id.escape_debug())).collect::<String>());
        }
        let ids: Vec<EntryId> = written.iter().map(|id| EntryId::parse(id)).collect();
        let exact: HashMap<&EntryId, usize> = ids.iter().enumerate().rev().map(|(place, id)| (id, place)).collect();
        let place_of = |wanted: &EntryId| match exact
            .get(wanted)
            .copied()
            .or_else(|| ids.iter().position(|id| id.serves(wanted, self.mixes_kinds)))
        {
            place if place.is_some() || self.allows_missing => Ok(place),
            _ if opened.is_none() => Err(Failure::input(format!("{}: this is not an offload bundle", input.name()))),
            _ => Err(Failure::input(format!("{}: no entry serves {wanted}; -list shows them", input.name()))),
        };
        // All are read before any is written.
        let places = self.targets.iter().map(place_of).collect::<Outcome<Vec<_>>>()?;
        let contents = opened.as_ref().map(|opened| opened.contents(places.iter().flatten().copied())).transpose()?;
        for ((path, wanted), place) in self.outputs.iter().zip(&self.targets).zip(places) {
            let bytes: &[u8] = match (&contents, place) {
                (Some(contents), Some(place)) => &contents[&place],
                // A file that is no bundle is taken for the host's part of one.
                (None, _) if wanted.kind == "host" => input.bytes(),
                _ => &[],
            };
            Destination::save(path, bytes)?;
        }
        Ok(())
    }
}

pub fn run(words: Vec<OsString>) -> Outcome {
    let call = TOOL.read(words, BundlerCall::default())?;
    call.validate()?;
    let inputs = call.inputs.iter().map(|path| input::open(&Loader::new(), path)).collect::<Result<Vec<_>, _>>()?;
    if call.lists || call.unbundles { call.unbundle(&inputs[0]) } else { call.bundle(&inputs) }
}
