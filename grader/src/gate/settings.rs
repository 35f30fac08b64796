//! A task's `tests/gate.toml`.

use std::net::{Ipv6Addr, SocketAddr};

use benchproof_objects::Files;
use serde::Deserialize;

use super::constraint::{Constraint, ConstraintSetting};
use super::picture::RegenRules;
use super::size::Size;

const MAX_SETTINGS_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error(transparent)]
    Syntax(#[from] toml::de::Error),
    #[error("it is larger than 1 MiB")]
    TooLarge,
    #[error("{setting} must be {expected}")]
    Range { setting: &'static str, expected: &'static str },
    #[error("constraint {number}: {reason}")]
    Constraint { number: usize, reason: String },
}

/// All that the gate asks of one task's drawings.
#[derive(Clone, Debug)]
pub struct Settings {
    pub size: Size,
    pub(super) source: SourceRules,
    pub(super) regen: RegenRules,
    pub(super) trace: TraceRules,
    pub(super) constraints: Vec<Constraint>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SettingsFile {
    size: Size,
    #[serde(default)]
    source: SourceRules,
    #[serde(default)]
    regen: RegenRules,
    #[serde(default)]
    trace: TraceRules,
    #[serde(default)]
    constraint: Vec<ConstraintSetting>,
}

impl Settings {
    /// The defaults, with no constraints.
    pub fn new(size: Size) -> Self {
        Self {
            size,
            source: SourceRules::default(),
            regen: RegenRules::default(),
            trace: TraceRules::default(),
            constraints: Vec::new(),
        }
    }

    /// The settings in a task's `tests/`, or `None` if the task is not gated.
    pub fn of_tests(tests: &Files) -> Result<Option<Self>, SettingsError> {
        let Some(text) = tests.file(benchproof_rules::gate::SETTINGS_FILE) else {
            return Ok(None);
        };
        if text.len() > MAX_SETTINGS_BYTES {
            return Err(SettingsError::TooLarge);
        }
        let SettingsFile { size, source, regen, trace, constraint } = toml::from_slice(text)?;
        regen.check()?;
        trace.check()?;
        let constraints = constraint.into_iter().zip(1..).map(|(setting, number)| {
            setting.load(size, tests).map_err(|reason| SettingsError::Constraint { number, reason })
        });
        let constraints = constraints.collect::<Result<_, _>>()?;
        Ok(Some(Self { size, source, regen, trace, constraints }))
    }
}

/// File name endings. They match in any letter case, and may be written with their dot.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Vec<String>")]
pub(super) struct Extensions(Vec<String>);

impl From<Vec<String>> for Extensions {
    fn from(names: Vec<String>) -> Self {
        Self(names.iter().map(|name| name.trim().trim_start_matches('.').to_owned()).collect())
    }
}

impl Extensions {
    pub(super) fn contains(&self, extension: &str) -> bool {
        self.0.iter().any(|listed| listed.eq_ignore_ascii_case(extension))
    }

    /// Packing a file does not change its kind: `a.png.gz` is a picture.
    pub(super) fn matches(&self, path: &str) -> bool {
        let packed = [".gz", ".bz2", ".xz", ".zst"].iter().find_map(|end| path.strip_suffix(end));
        packed.unwrap_or(path).rsplit_once('.').is_some_and(|(_, end)| self.contains(end))
    }
}

fn words(list: &str) -> Vec<String> {
    list.split_whitespace().map(str::to_owned).collect()
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct SourceRules {
    pub(super) max_data_bytes: u64,
    pub(super) warn_encoded_chars: u64,
    pub(super) max_numbers: u64,
    pub(super) warn_numbers: u64,
    pub(super) forbidden_imports: Vec<String>,
    pub(super) weights_extensions: Extensions,
}

impl Default for SourceRules {
    fn default() -> Self {
        Self {
            max_data_bytes: 10 * 1024,
            warn_encoded_chars: 1_000,
            max_numbers: 20_000,
            warn_numbers: 5_000,
            forbidden_imports: words(
                "diffusers torch torchvision tensorflow tflite_runtime keras jax flax mxnet paddle \
                 mlx transformers timm open_clip huggingface_hub safetensors onnx onnxruntime \
                 openvino ncnn llama_cpp stable_diffusion_cpp openai anthropic google.genai \
                 google.generativeai replicate stability_sdk fal_client onnxruntime-node \
                 onnxruntime-web @tensorflow @huggingface @xenova @anthropic-ai @fal-ai \
                 @google/genai @google/generative-ai",
            ),
            weights_extensions: words(
                "safetensors ckpt onnx pt pth gguf ggml h5 keras tflite pb caffemodel mlmodel",
            )
            .into(),
        }
    }
}

impl SourceRules {
    /// The listed library that `module` is, or is part of.
    pub(super) fn forbidden_library(&self, module: &str) -> Option<&str> {
        self.forbidden_imports.iter().map(String::as_str).find(|library| {
            let rest = module.strip_prefix(library);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '/']))
        })
    }
}

impl RegenRules {
    fn check(&self) -> Result<(), SettingsError> {
        require(self.min_psnr_db >= 0.0, "regen.min_psnr_db", "0 or more")?;
        let in_range = (0.0..=100.0).contains(&self.max_off_percent);
        require(in_range, "regen.max_off_percent", "from 0 to 100")
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct TraceRules {
    pub(super) picture_extensions: Extensions,
    /// Files and folders, besides the workspace, whose pictures may be read.
    pub(super) allowed_paths: Vec<String>,
    pub(super) allowed_addresses: Vec<SocketAddr>,
}

impl Default for TraceRules {
    fn default() -> Self {
        // Chromium connects a UDP socket to it, and sends nothing, to learn whether IPv6 works.
        let chromium_probe = Ipv6Addr::new(0x2001, 0x4860, 0x4860, 0, 0, 0, 0, 0x8888);
        Self {
            picture_extensions: words(
                "png apng jpg jpeg jfif gif webp tif tiff exr hdr bmp ico icns tga psd xcf avif \
                 heic heif jxl jp2 j2k qoi dds ktx ktx2 pbm pgm ppm pnm pam pfm xpm xbm pcx dng \
                 svg svgz mp4 mov webm mkv avi",
            )
            .into(),
            allowed_paths: Vec::new(),
            allowed_addresses: vec![(chromium_probe, 443).into()],
        }
    }
}

impl TraceRules {
    fn check(&self) -> Result<(), SettingsError> {
        let absolute = self.allowed_paths.iter().all(|path| path.starts_with('/'));
        require(absolute, "trace.allowed_paths", "absolute paths")
    }
}

fn require(
    holds: bool,
    setting: &'static str,
    expected: &'static str,
) -> Result<(), SettingsError> {
    if holds { Ok(()) } else { Err(SettingsError::Range { setting, expected }) }
}
