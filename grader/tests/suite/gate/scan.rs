use std::io::Write;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use benchproof_grader::gate::scan;
use benchproof_objects::{Entry, Files, FilesLimit, RelativePath};
use benchproof_rules::gate::Rule::{self, *};
use benchproof_rules::gate::Verdict;
use benchproof_store::FilesIo;
use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};

use super::{asset, files, rules, samples_path, settings};

fn verdict_with(rest: &str, workspace: &Files) -> Verdict {
    let mut verdict = Verdict::default();
    scan(workspace, &settings(rest).unwrap(), &mut verdict);
    verdict
}

fn verdict(name: &str, text: &str) -> Verdict {
    verdict_with("", &files(&[(&format!("src/{name}"), text.as_bytes())]))
}

fn broken(name: &str, text: &str) -> Vec<Rule> {
    rules(&verdict(name, text).violations)
}

/// Bytes with the statistics of a packed photograph, and no header.
fn noise(length: usize) -> Vec<u8> {
    let blocks = (0u32..).flat_map(|n| *benchproof_objects::Id::of(&n.to_le_bytes()).as_bytes());
    blocks.take(length).collect()
}

/// Cuts `text` into pieces of `width` characters, and puts each in place of `{}`.
fn in_pieces(text: &str, width: usize, template: &str) -> String {
    let characters: Vec<char> = text.chars().collect();
    characters
        .chunks(width)
        .map(|piece| template.replace("{}", &String::from_iter(piece)))
        .collect()
}

fn spelled(bytes: &[u8], spell: impl Fn(u8) -> String) -> String {
    bytes.iter().copied().map(spell).collect()
}

#[test]
fn a_picture_is_found_in_every_format_and_spelling() {
    for format in ["png", "jpg", "gif", "webp", "tiff", "exr", "hdr", "bmp"] {
        let picture = asset(&format!("swatch.{format}"));
        let (base64, hex) =
            (BASE64_STANDARD.encode(&picture), spelled(&picture, |byte| format!("{byte:02X}")));
        for source in [
            format!("x = '{base64}'"),
            BASE64_URL_SAFE_NO_PAD.encode([b"x", &picture[..]].concat()),
            in_pieces(&base64, 1, "'{}' + "),
            in_pieces(&base64, 7, "part = part + b\"{}\"\r\n"),
            in_pieces(&base64, 6, "# {}\n"),
            in_pieces(&base64, 4, "{}\\n"),
            in_pieces(&hex, 3, "data += `{}`;\n"),
            in_pieces(&hex, 2, "0x{}, "),
            in_pieces(&hex, 2, "\\x{}"),
        ] {
            assert_eq!(broken("a.py", &source), [EmbeddedBitmap], "{format}: {source}");
        }
    }
}

#[test]
fn a_data_uri_counts_only_with_data() {
    let uri = "data:image/x-unheard-of;base64,";
    assert_eq!(broken("a.svg", &format!("href='{uri}AAECAwQFBgcICQoLDA0O'")), [EmbeddedBitmap]);
    assert_eq!(broken("a.py", &format!("uri = '{uri}' + encode(texture)")), []);
    assert_eq!(broken("a.html", "url('data:image/svg+xml,%3Csvg/%3E')"), []);
}

fn zlib(bytes: &[u8]) -> String {
    let mut packer = ZlibEncoder::new(Vec::new(), Compression::best());
    packer.write_all(bytes).unwrap();
    BASE64_STANDARD.encode(packer.finish().unwrap())
}

#[test]
fn encoded_data_is_measured_unpacked() {
    for (size, expected) in [(10_240, &[][..]), (10_242, &[EmbeddedData])] {
        let flat = vec![0x77; size];
        assert_eq!(broken("a.py", &format!("d = '{}'", zlib(&flat))), expected);
        let hex = spelled(&flat, |_| "a7".into());
        assert_eq!(broken("a.py", &in_pieces(&hex, 10_241, "    '{}'\n")), expected);
    }
    let base64 = BASE64_STANDARD.encode([0x55; 12_000]);
    assert_eq!(broken("a.py", &in_pieces(&base64, 76, "'{}',\n")), [EmbeddedData]);
    let short = verdict("a.py", &base64[..2_000]);
    assert_eq!((rules(&short.violations), rules(&short.warnings)), (vec![], vec![EmbeddedData]));
}

#[test]
fn packing_hides_nothing() {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
    gzip.write_all(&asset("swatch.bmp")).unwrap();
    assert_eq!(broken("a.js", &BASE64_STANDARD.encode(gzip.finish().unwrap())), [EmbeddedBitmap]);
    assert_eq!(broken("a.py", &format!("'{}',", zlib(&[0; 6_000])).repeat(2)), [EmbeddedData]);
    assert_eq!(broken("a.py", &zlib(&vec![0; 5 << 20])), [EmbeddedData]);
    assert_eq!(broken("a.py", "'/Td6WFoAAATm1rRGAgAhARYAAAB0L+Wj'"), [EmbeddedData]);
}

#[test]
fn unpacking_is_bounded_over_all_files() {
    let mut unfinished = zlib(&vec![0; 1 << 20]);
    unfinished.truncate(unfinished.len() - 12);
    let mut workspace = Files::new();
    for index in 0..9 {
        workspace.add_file(&format!("src/{index}.py"), unfinished.clone()).unwrap();
    }
    let found = verdict_with("", &workspace).violations;
    assert!(found.iter().any(|found| found.detail.contains("more packed data")), "{found:?}");
}

#[test]
fn numbers_warn_and_then_violate() {
    for (count, warnings, violations) in
        [(5_000, 0, 0), (5_001, 1, 0), (20_000, 1, 0), (20_001, 0, 1)]
    {
        let numbers = noise(count).into_iter().enumerate().map(|(at, byte)| match at % 4 {
            0 => format!("x1 = {byte}, "),
            1 => format!("-{byte}.{at}e-3 "),
            2 => format!("0x{byte:x},"),
            _ => format!("'L{byte}'\n"),
        });
        let found = verdict("a.py", &numbers.collect::<String>());
        assert_eq!(
            (found.warnings.len(), found.violations.len()),
            (warnings, violations),
            "{found:?}"
        );
    }
}

fn letter(code: u32) -> String {
    char::from_u32(code).unwrap().to_string()
}

#[test]
fn a_payload_is_found_in_any_alphabet() {
    let data = noise(20_000);
    let nibbles = |spell: &dyn Fn(u32) -> String| {
        spelled(&data, |byte| spell(u32::from(byte >> 4)) + &spell(u32::from(byte & 15)))
    };
    let printable = spelled(&noise(28_000), |byte| letter(40 + u32::from(byte) % 52));
    let emoji = spelled(&data, |byte| letter(0x1f400 + u32::from(byte)));
    let word = |byte: u8| {
        format!("so{}a{}en ", letter(98 + u32::from(byte / 16)), letter(98 + u32::from(byte % 16)))
    };
    let hills = image::load_from_memory(&asset("hills.png")).unwrap().into_rgb8().into_raw();
    for (alphabet, source) in [
        ("punctuation", in_pieces(&printable, 70, "{}\n")),
        ("short strings", in_pieces(&printable, 6, "    parts.append(\"{}\")\n")),
        ("letters", in_pieces(&nibbles(&|n| letter(103 + n)), 20, "{} ")),
        ("emoji", emoji),
        (
            "white space",
            spelled(&data, |byte| format!("{byte:08b}").replace('0', " ").replace('1', "\t")),
        ),
        ("words", spelled(&data, word)),
        ("raw pixels", spelled(&hills, |level| letter(35 + u32::from(level) / 3))),
        ("raw pixels, wide", spelled(&hills, |level| letter(0x100 + u32::from(level)))),
    ] {
        let found = verdict("a.txt", &source).violations;
        assert!(found.iter().any(|found| found.detail.contains("opaque")), "{alphabet}: {found:?}");
    }
}

#[test]
fn a_payload_is_found_across_many_files() {
    let mut workspace = Files::new();
    for (index, piece) in noise(15_000).chunks(100).enumerate() {
        let text = spelled(piece, |byte| letter(0x400 + u32::from(byte)));
        workspace.add_file(&format!("src/{index}.txt"), text).unwrap();
    }
    assert_eq!(rules(&verdict_with("", &workspace).violations), [EmbeddedData]);
}

#[test]
fn real_code_is_no_payload() {
    let store =
        Files::read_folder(&samples_path("../../store/src"), FilesLimit::default()).unwrap();
    let mut workspace = Files::new();
    workspace.add_folder("src", &store).unwrap();
    let found = verdict_with("", &workspace);
    assert!(found.checks["source"]["bytes"].as_u64().unwrap() > 40_000);
    assert_eq!((found.violations, found.warnings), (vec![], vec![]));
}

#[test]
fn every_way_of_importing_is_seen() {
    for (name, source) in [
        ("a.py", "\u{feff}import torch\r\n"),
        ("a.py", "import os, torch.nn as nn  # fast"),
        ("a.py", "import os, \\\n  tensorflow"),
        ("a.py", "if True: from diffusers.utils import (\n  a,\n  b)"),
        ("a.py", "x = 7 // 2; import openai"),
        ("a.py", "from google import auth, genai"),
        ("a.py", "from transformers import *"),
        ("a.py", "__import__('onnxruntime')"),
        ("a.py", "importlib.import_module(\n    \"torch\")"),
        ("a.sh", "python3 -c 'import torch; print(1)'"),
        ("a.js", "const tf = require( '@tensorflow/tfjs-node' )"),
        ("a.mjs", "import {\n  pipeline\n} from \"@huggingface/transformers\";"),
        ("a.html", "<script>await import(`openai/index.js`)</script>"),
        ("a.ts", "import 'onnxruntime-web'"),
    ] {
        assert_eq!(broken(name, source), [ForbiddenImport], "{source}");
    }
}

#[test]
fn a_mention_is_no_import() {
    for (name, source) in [
        ("a.py", "# import torch\nx = 1  # __import__('torch')"),
        ("a.py", "import torchlight\nfrom scene import torch\nfrom .torch import flame"),
        ("a.py", "print('import torch is not allowed')"),
        ("a.js", "// require('openai')\nimport torch from './torch.js'"),
        ("notes.md", "import torch"),
    ] {
        assert_eq!(broken(name, source), [], "{source}");
    }
}

#[test]
fn weights_are_seen_by_name_and_as_files() {
    for extension in ["safetensors", "ckpt", "onnx", "pt", "PTH", "gguf", "h5"] {
        assert_eq!(broken(&format!("model.{extension}"), "\0"), [ModelWeights]);
        assert_eq!(broken("a.py", &format!("load(name + '.{extension}')")), [ModelWeights]);
        assert_eq!(broken("a.sh", &format!("paint -m model.{extension} -v")), [ModelWeights]);
    }
    assert_eq!(broken("a.py", "x, y = corner.pt\nprint(f'{self.pt}', a/b.pt)"), []);
}

#[test]
fn the_rerun_gets_only_text() {
    let mut workspace = files(&[
        ("run.sh", b"true"),
        ("notes.txt", b"import torch"),
        ("src/a.py", b"# caf\xe9"),
        ("src/b.so", b"\x7fELF\0"),
        ("src/c.txt", &asset("swatch.png")),
        ("src/d.txt", b"P3\n1 1\n255\n1 2 3"),
    ]);
    let link = Entry::Symlink { target: "/opt".into() };
    workspace.insert(RelativePath::new("src/e").unwrap(), link).unwrap();
    let mut found = Verdict::default();
    let source = scan(&workspace, &settings("").unwrap(), &mut found);
    let names: Vec<_> = source.iter().map(|(path, _)| path.as_str()).collect();
    assert_eq!(names, ["run.sh", "src", "src/a.py"]);
    assert_eq!((found.violations.len(), found.warnings.len()), (0, 4));
}

#[test]
fn thresholds_and_lists_are_the_tasks() {
    let own = r#"[source]
        max_numbers = 2
        forbidden_imports = ["PIL"]
        weights_extensions = [".NPY"]"#;
    let breaks = |text: &[u8]| rules(&verdict_with(own, &files(&[("run.sh", text)])).violations);
    assert_eq!(breaks(b"import torch; load('a.ckpt')"), []);
    let all = [EmbeddedData, ForbiddenImport, ModelWeights];
    assert_eq!(breaks(b"import PIL; load('a.npy', 1, 2, 3)"), all);
}
