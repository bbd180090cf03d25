//! The bounded, decoded copy of a body that is streaming by.

use tapline_model::framing::Framer;
use tapline_model::{Body, Decoder, Headers, Message};

#[derive(Default)]
pub(crate) struct Copy {
    kept: Vec<u8>,
    /// As sent, and as decoded.
    sizes: (u64, u64),
    decoder: Option<Decoder>,
    /// How many bytes the decoder was given.
    packed: u64,
    /// Decoding has ended, at the limit or at an error.
    stopped: bool,
    problem: Option<String>,
    pub framer: Option<Framer>,
}

impl Copy {
    pub(crate) fn new(headers: &Headers) -> Self {
        let Some(encoding) = headers.get("content-encoding") else { return Self::default() };
        let decoder = Decoder::new(encoding, Body::LIMIT + 1);
        let problem = decoder.is_none().then(|| format!("its encoding, {encoding}, is not known"));
        Self { stopped: decoder.is_none(), decoder, problem, ..Self::default() }
    }

    /// The messages that this chunk completes.
    pub(crate) fn push(&mut self, chunk: &[u8]) -> Vec<Message> {
        self.sizes.0 += chunk.len() as u64;
        if self.stopped {
            return Vec::new();
        }
        self.packed += chunk.len() as u64;
        let decoded = self.decoder.as_mut().map(|decoder| decoder.push(chunk));
        if let Some((_, Err(error))) = &decoded {
            let broken = error.kind() != std::io::ErrorKind::FileTooLarge;
            (self.stopped, self.problem) = (true, broken.then(|| format!("it does not decode: {error}")));
        }
        let chunk = decoded.as_ref().map_or(chunk, |(decoded, _)| decoded);
        self.sizes.1 += chunk.len() as u64;
        self.kept.extend(&chunk[..chunk.len().min(Body::LIMIT - self.kept.len())]);
        self.framer.as_mut().map(|framer| framer.push(chunk)).unwrap_or_default()
    }

    /// Decoding reached the limit from a few hundredths of it.
    pub(crate) fn is_bomb(&self) -> bool {
        self.stopped && self.problem.is_none() && self.packed < Body::LIMIT as u64 / 50
    }

    /// How many bytes have gone by.
    pub(crate) fn sent(&self) -> u64 {
        self.sizes.0
    }

    pub(crate) fn so_far(&self) -> Body {
        let (kept, problem) = (self.kept.clone(), self.problem.clone());
        Self { kept, problem, sizes: self.sizes, stopped: self.stopped, ..Self::default() }.finish()
    }

    pub(crate) fn finish(self) -> Body {
        let (sent, decoded) = self.sizes;
        match self.problem.filter(|_| sent > 0) {
            Some(problem) => Body { size: sent, ..Body::missing(problem) },
            None => {
                let (size, truncated) =
                    (if self.stopped { sent.max(decoded) } else { decoded }, decoded > self.kept.len() as u64);
                Body { size, truncated, missing: None, bytes: self.kept.into() }
            }
        }
    }
}
