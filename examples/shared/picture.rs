//! Pictures as matrices of values from 0 to 255.

use std::io::Cursor;
use std::path::Path;

use basis_selection::nalgebra::{DMatrix, Matrix3, Vector3};
use image::{DynamicImage, ImageDecoder, ImageReader, Rgba, Rgba32FImage};

use super::Outcome;
use super::patches::SIDE;

const CAMERA: &[u8] = include_bytes!("../data/camera.png");

#[derive(Clone)]
pub struct Picture {
    /// Brightness, then two colour differences unless the picture is grey. They are orthonormal
    /// mixtures of red, green and blue, so white noise keeps its level, and most detail is in the first.
    pub planes: Vec<DMatrix<f32>>,
    alpha: Option<DMatrix<f32>>,
    /// Whether the file had more than 8 bits per channel.
    is_deep: bool,
    /// The file's name without its extension.
    pub name: String,
}

fn colour_basis() -> Matrix3<f32> {
    let rows = [[1.0, 1.0, 1.0], [1.0, 0.0, -1.0], [1.0, -2.0, 1.0]];
    Matrix3::from_columns(&rows.map(|row| Vector3::from(row).normalize())).transpose()
}

impl Picture {
    /// Reads a PNG or JPEG file, or without a path the bundled photograph.
    pub fn open(path: Option<&Path>) -> Outcome<Self> {
        let Some(path) = path else { return Self::decode(CAMERA, "camera") };
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let read = || Self::decode(&std::fs::read(path)?, &name);
        read().map_err(|error| format!("{}: {error}", path.display()).into())
    }

    fn decode(bytes: &[u8], name: &str) -> Outcome<Self> {
        let mut decoder = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?.into_decoder()?;
        let orientation = decoder.orientation()?;
        let mut image = DynamicImage::from_decoder(decoder)?;
        image.apply_orientation(orientation);
        let (pixels, width, height) = (image.to_rgba32f(), image.width(), image.height());
        if (width.min(height) as usize) < SIDE {
            return Err(format!("{width}×{height} pixels is smaller than one {SIDE}×{SIDE} patch").into());
        }
        let plane = |mixture: Vector3<f32>| {
            let value =
                |y, x| 255.0 * mixture.dot(&Vector3::from_row_slice(&pixels.get_pixel(x as u32, y as u32).0[..3]));
            DMatrix::from_fn(height as usize, width as usize, value)
        };
        let is_grey = pixels.pixels().all(|Rgba([red, green, blue, _])| red == green && green == blue);
        let planes = if is_grey {
            vec![plane(Vector3::x())]
        } else {
            colour_basis().row_iter().map(|row| plane(row.transpose())).collect()
        };
        let (colour, opacity) = (image.color(), |y, x| pixels.get_pixel(x as u32, y as u32)[3]);
        let alpha = colour.has_alpha().then(|| DMatrix::from_fn(height as usize, width as usize, opacity));
        Ok(Self { planes, alpha, is_deep: colour.bytes_per_pixel() > colour.channel_count(), name: name.to_owned() })
    }

    pub fn grey(plane: DMatrix<f32>, name: &str) -> Self {
        Self { planes: vec![plane], alpha: None, is_deep: false, name: name.to_owned() }
    }

    pub fn with_planes(&self, planes: Vec<DMatrix<f32>>) -> Self {
        Self { planes, alpha: self.alpha.clone(), is_deep: self.is_deep, name: self.name.clone() }
    }

    fn to_image(&self) -> DynamicImage {
        let ((height, width), to_colours) = (self.planes[0].shape(), colour_basis().transpose());
        DynamicImage::from(Rgba32FImage::from_fn(width as u32, height as u32, |x, y| {
            let value = |plane: usize| self.planes[plane][(y as usize, x as usize)] / 255.0;
            let colour = if self.planes.len() == 1 {
                Vector3::repeat(value(0))
            } else {
                to_colours * Vector3::from_fn(|plane, _| value(plane))
            };
            let [red, green, blue] = colour.map(|value| value.clamp(0.0, 1.0)).into();
            Rgba([red, green, blue, self.alpha.as_ref().map_or(1.0, |alpha| alpha[(y as usize, x as usize)])])
        }))
    }

    /// Writes `<name>-<suffix>.png` in the current folder.
    pub fn save(&self, suffix: &str) -> Outcome {
        let (path, image) = (format!("{}-{suffix}.png", self.name), self.to_image());
        let image: DynamicImage = match (self.is_deep, &self.alpha, self.planes.len()) {
            (false, Some(_), _) => image.to_rgba8().into(),
            (false, None, 1) => image.to_luma8().into(),
            (false, None, _) => image.to_rgb8().into(),
            (true, Some(_), _) => image.to_rgba16().into(),
            (true, None, 1) => image.to_luma16().into(),
            (true, None, _) => image.to_rgb16().into(),
        };
        image.save(&path).map_err(|error| format!("{path}: {error}"))?;
        println!("wrote {path}");
        Ok(())
    }

    /// The peak signal-to-noise ratio in dB of the pixels, in 8 bits.
    pub fn psnr(&self, reference: &Self) -> f64 {
        let (ours, theirs) = (self.to_image().to_rgb8(), reference.to_image().to_rgb8());
        let error: f64 = ours.iter().zip(theirs.iter()).map(|(&a, &b)| f64::from(a.abs_diff(b)).powi(2)).sum();
        10.0 * (255.0 * 255.0 * 3.0 * self.planes[0].len() as f64 / error).log10()
    }
}
