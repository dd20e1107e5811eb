//! Buffers in files: NumPy's `.npy` format, or bare bytes. An array is read straight into the memory that it runs in.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use gfxasm_observers::ElementType;

use super::buffer::{Buffer, size_of_array};
use crate::input::bytes::FileBytes;
use crate::{Error, Result, limits};

const MAGIC: &[u8] = b"\x93NUMPY";
const DAMAGED: &str = "the header of this .npy file is damaged";

impl<'a> Buffer<'a> {
    /// The array in a `.npy` file, or the bytes of any other. The file itself is never changed.
    pub fn open(path: impl AsRef<Path>) -> Result<Buffer<'a>> {
        let path = path.as_ref();
        let unreadable = |error| Error::io(path.display(), error);
        let about = path.metadata().map_err(unreadable)?;
        let read = if about.is_file() {
            read(&mut File::open(path).map_err(unreadable)?, about.len(), path)
        } else {
            let bytes = FileBytes::open_path(path).map_err(unreadable)?;
            read(&mut &bytes[..], bytes.len() as u64, path)
        };
        let is_cut = |error: &io::Error| error.kind() == io::ErrorKind::UnexpectedEof;
        read.map_err(|error| unreadable(if is_cut(&error) { io::Error::other("the file is cut short") } else { error }))
    }

    /// Writes it as a `.npy` file. The floats that NumPy lacks are written as unsigned integers of their size.
    pub fn write_npy(&self, out: &mut dyn Write) -> io::Result<()> {
        let element = self.element_type();
        let kind = match element {
            ElementType::F16 | ElementType::F32 | ElementType::F64 => 'f',
            _ if element.integers().is_some_and(|all| all.contains(&-1)) => 'i',
            _ => 'u',
        };
        let own =
            (format!("{}{kind}{}", if element.size() == 1 { '|' } else { '<' }, element.size()), self.shape.clone());
        let (name, shape) = self.as_saved.as_ref().unwrap_or(&own);
        let shape: String = shape.iter().map(|length| format!("{length}, ")).collect();
        let header = format!("{{'descr': '{name}', 'fortran_order': False, 'shape': ({}), }}", shape.trim_end());
        // The data starts at a multiple of 64.
        let length = (header.len() + 11).next_multiple_of(64) - 10;
        out.write_all(&[MAGIC, &[1, 0], &u16::try_from(length).map_err(io::Error::other)?.to_le_bytes()].concat())?;
        writeln!(out, "{header:width$}", width = length - 1)?;
        out.write_all(self.bytes())
    }
}

fn read<'a>(file: &mut dyn Read, size: u64, path: &Path) -> io::Result<Buffer<'a>> {
    let mut start = Vec::new();
    file.take(8).read_to_end(&mut start)?;
    let filled = |file: &mut dyn Read, size| {
        let mut buffer = Buffer::zeros(size).map_err(io::Error::other)?;
        file.read_exact(buffer.bytes_mut()).map(|()| buffer)
    };
    let suffix = path.extension().map(|suffix| suffix.to_string_lossy().to_ascii_lowercase());
    let width = match (start.strip_prefix(MAGIC), suffix.as_deref()) {
        (Some([1, _]), _) => 2,
        (Some([2 | 3, _]), _) => 4,
        (Some([_, _]), _) => return Err(io::Error::other("this .npy file is of an unknown version")),
        (Some(_), _) => return Err(io::ErrorKind::UnexpectedEof.into()),
        (None, Some(suffix)) if suffix == "npz" || suffix == "npy" && start.starts_with(b"PK") => {
            return Err(io::Error::other("this is an archive of arrays: save each with numpy.save"));
        }
        (None, Some("npy")) => return Err(io::Error::other("this is no .npy file; another suffix gives its bytes")),
        (None, _) => return filled(&mut start.as_slice().chain(file), size),
    };
    let mut length = [0; 4];
    file.read_exact(&mut length[..width])?;
    let length = u64::from(u32::from_le_bytes(length));
    if length > limits::NPY_HEADER_BYTES {
        let limit = limits::NPY_HEADER_BYTES >> 10;
        let why =
            format!("its header has {length} bytes (the limit is {limit} KiB), as only an array of structures needs");
        return Err(io::Error::other(why));
    }
    let mut header = vec![0; length as usize];
    file.read_exact(&mut header)?;
    let array = Header::parse(&String::from_utf8_lossy(&header)).map_err(io::Error::other)?;
    let (left, needed) =
        (size.saturating_sub(8 + width as u64 + length), size_of_array(array.element.size(), &array.shape));
    if needed != Some(left) {
        let why =
            if needed.is_some_and(|needed| needed < left) { "something follows it" } else { "the file is cut short" };
        let (element, shape) = (array.element, array.shape);
        return Err(io::Error::other(format!("{left} bytes are not an array of {element}{shape:?}: {why}")));
    }
    let mut buffer = filled(file, left)?;
    if let Some(size) = array.big_endian_size {
        buffer.bytes_mut().chunks_exact_mut(size).for_each(<[u8]>::reverse);
    }
    (buffer.element, buffer.shape) = (Some(array.element).filter(|_| array.has_type), array.shape);
    buffer.as_saved = Some(array.as_saved);
    Ok(buffer)
}

struct Header {
    element: ElementType,
    shape: Vec<usize>,
    has_type: bool,
    /// The size of its numbers, if their bytes are to be reversed.
    big_endian_size: Option<usize>,
    as_saved: (String, Vec<usize>),
}

impl Header {
    /// The text is a dictionary in Python's syntax.
    fn parse(text: &str) -> std::result::Result<Header, String> {
        let text = text.replace('"', "'").replace(' ', "");
        let value = |key| text.rsplit_once(&format!("'{key}':")).map(|(_, rest)| rest).ok_or(DAMAGED);
        let Some((name, _)) = value("descr")?.strip_prefix('\'').and_then(|rest| rest.split_once('\'')) else {
            return Err("an array of structures is not read: save its bytes, `array.view('u1')`".into());
        };
        let (lengths, _) = value("shape")?.strip_prefix('(').and_then(|rest| rest.split_once(')')).ok_or(DAMAGED)?;
        let lengths = lengths.split_terminator(',').map(|length| length.trim_end_matches('L').parse());
        let saved_shape = lengths.collect::<std::result::Result<Vec<usize>, _>>().map_err(|_| DAMAGED)?;
        if !value("fortran_order")?.starts_with("False") && saved_shape.iter().filter(|&&it| it > 1).count() > 1 {
            let cure = "save `numpy.ascontiguousarray(array)` to give the kernel rows, or `array.T` for columns";
            return Err(format!("the array is in Fortran order: {cure}"));
        }
        let (code, mut shape) = (name.trim_start_matches(['<', '>', '|', '=']), saved_shape.clone());
        let unknown = || {
            let what = match code.as_bytes() {
                [b'O', ..] => "Python objects ",
                [b'U' | b'S', ..] => "strings ",
                [b'M' | b'm', ..] => "times ",
                _ => "",
            };
            format!("an array of {what}`{}` is not read: it must hold numbers of at most 8 bytes", name.escape_debug())
        };
        let (kind, size) = code.split_at_checked(1).ok_or_else(unknown)?;
        let size = size.parse::<u16>().map(usize::from).map_err(|_| unknown())?;
        // NumPy saves the types that it does not know itself, such as bfloat16, as so many bytes.
        let has_type = kind != "V" && code != "f1";
        let (prefix, parts) = match kind {
            "V" if ![1, 2, 4, 8].contains(&size) => ("u", size),
            _ if !has_type || kind == "b" => ("u", 1),
            "c" => ("f", 2),
            _ => (kind, 1),
        };
        shape.extend(Some(parts).filter(|&parts| parts != 1));
        let element = ElementType::named(&format!("{prefix}{}", 8 * size / parts.max(1))).ok_or_else(unknown)?;
        let as_saved = (name.replace('>', "<"), saved_shape);
        let big_endian_size = name.starts_with('>').then(|| element.size());
        if !has_type {
            // The shape of bare bytes counts bytes.
            shape.extend(Some(element.size()).filter(|&size| size != 1));
            return Ok(Header { element: ElementType::U8, shape, has_type, big_endian_size, as_saved });
        }
        Ok(Header { element, shape, has_type, big_endian_size, as_saved })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn npy(descr: &str, order: &str, shape: &str, data: &[u8]) -> io::Result<Buffer<'static>> {
        let header = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}\n");
        let file = [MAGIC, &[1, 0, header.len() as u8, 0], header.as_bytes(), data].concat();
        read(&mut &file[..], file.len() as u64, Path::new("a.npy"))
    }

    #[test]
    fn arrays_are_read_in_their_own_order_and_come_back_from_what_is_written() {
        let arrays = [
            ("'>i2'", "False", "(2, 1)", "i16[2, 1] = 1 -2"),
            ("'<u2'", "True", "(1, 2)", "u16[1, 2] = 256 65279"),
            ("'>u4'", "False", "()", "u32[] = 131070"),
            ("'|b1'", "False", "(4,)", "u8[4] = 0 1 255 254"),
            ("'<V2'", "False", "(2,)", "u8[2, 2] = 0 1 255 254"),
            ("'>V2'", "False", "(2,)", "u8[2, 2] = 1 0 254 255"),
        ];
        for (descr, order, shape, shown) in arrays {
            let (buffer, mut file) = (npy(descr, order, shape, &[0, 1, 0xff, 0xfe]).unwrap(), Vec::new());
            buffer.write_npy(&mut file).unwrap();
            let again = read(&mut &file[..], file.len() as u64, Path::new("a")).unwrap();
            assert_eq!((buffer.to_string(), again.to_string(), file.len() % 64), (shown.into(), shown.into(), 4));
        }
        let complex = npy("'>c8'", "False", "(1,)", &[0x3f, 0x80, 0, 0, 0xc0, 0, 0, 0]).unwrap();
        assert_eq!(complex.to_string(), "f32[1, 2] = 1.0 -2.0");
    }

    #[test]
    fn what_is_not_read_is_named() {
        let refused = [
            ("'|u1'", "True", "(2, 2)", "Fortran order"),
            ("[('a', '<u4')]", "False", "(1,)", "structures"),
            ("'|O'", "False", "(1,)", "Python objects `|O`"),
            ("'<U1'", "False", "(1,)", "strings `<U1`"),
            ("'<f4'", "False", "(2,)", "4 bytes are not an array of f32[2]: the file is cut short"),
            ("'<i2'", "False", "(1,)", "something follows"),
            ("'<f4'", "False", "(4294967296, 4294967296)", "not an array"),
            ("'<f4'", "False", "(-1,)", "damaged"),
        ];
        for (descr, order, shape, reason) in refused {
            let error = npy(descr, order, shape, &[0; 4]).unwrap_err().to_string();
            assert!(error.contains(reason), "{error}");
        }
        let files = [
            (&b"\x93NUMPY\x02\0\0\0\x01\0"[..], "a", "limit is 16 KiB"),
            (b"PK", "a.npy", "archive"),
            (b"", "A.NPZ", "archive"),
        ];
        for (mut file, name, reason) in files {
            assert!(read(&mut file, 0, Path::new(name)).unwrap_err().to_string().contains(reason), "{name}");
        }
    }
}
