//! A reverse proxy that loses, delays and fails requests and answers, by a seed.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The connection is closed with no answer.
    Drop,
    Status(u16),
    Delay,
    /// The connection is closed within the answer's body.
    Cut,
}

/// A fault, and whether the application gets the request first.
pub type Mishap = (Fault, bool);

const MISHAPS: &[Mishap] = &[
    (Fault::Drop, false),
    (Fault::Status(502), false),
    (Fault::Status(429), false),
    (Fault::Delay, false),
    (Fault::Drop, true),
    (Fault::Status(504), true),
    (Fault::Cut, true),
    (Fault::Delay, true),
];

struct State {
    random: StdRng,
    /// The shares of POSTs, and of other requests, that meet a fault.
    rates: (f64, f64),
    /// For the next POSTs, whatever the rates.
    planned: Vec<Mishap>,
    open_posts: usize,
    faults: usize,
}

#[derive(Clone)]
pub struct FaultyProxy {
    pub origin: String,
    upstream: String,
    state: Arc<Mutex<State>>,
}

impl FaultyProxy {
    /// It has no faults at first.
    pub fn start(origin: &str, seed: u64) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let random = StdRng::seed_from_u64(seed);
        let state = State { random, rates: (0.0, 0.0), planned: Vec::new(), open_posts: 0, faults: 0 };
        let proxy = Self {
            origin: format!("http://{}", listener.local_addr().unwrap()),
            upstream: origin.trim_start_matches("http://").into(),
            state: Arc::new(Mutex::new(state)),
        };
        let serving = proxy.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let proxy = serving.clone();
                std::thread::spawn(move || proxy.serve(client));
            }
        });
        proxy
    }

    pub fn set_rates(&self, posts: f64, others: f64) {
        self.state.lock().unwrap().rates = (posts, others);
    }

    pub fn plan(&self, mishap: Mishap) {
        self.state.lock().unwrap().planned.insert(0, mishap);
    }

    pub fn is_idle(&self) -> bool {
        self.state.lock().unwrap().open_posts == 0
    }

    pub fn faults(&self) -> usize {
        self.state.lock().unwrap().faults
    }

    /// Keeps the connection open, since Chromium sends a POST again when a reused one breaks.
    fn serve(&self, client: TcpStream) -> io::Result<()> {
        client.set_nodelay(true)?;
        let mut reader = BufReader::new(&client);
        loop {
            let head = read_head(&mut reader)?;
            let length = header(&head, "content-length").map_or(0, |length| length.parse().unwrap());
            let mut body = vec![0; length];
            reader.read_exact(&mut body)?;
            let is_post = head[0].starts_with("POST");
            self.state.lock().unwrap().open_posts += usize::from(is_post);
            let result = self.answer(&client, &head, &body, self.draw(is_post));
            self.state.lock().unwrap().open_posts -= usize::from(is_post);
            result?;
        }
    }

    fn draw(&self, is_post: bool) -> Option<Mishap> {
        let state = &mut *self.state.lock().unwrap();
        let rate = if is_post { state.rates.0 } else { state.rates.1 };
        let drawn = state.random.random_bool(rate).then(|| *MISHAPS.choose(&mut state.random).unwrap());
        let mishap = state.planned.pop_if(|_| is_post).or(drawn);
        state.faults += usize::from(mishap.is_some());
        mishap
    }

    fn answer(&self, mut client: &TcpStream, head: &[String], body: &[u8], mishap: Option<Mishap>) -> io::Result<()> {
        let (fault, is_after) = mishap.map_or((None, true), |(fault, is_after)| (Some(fault), is_after));
        let mut answer = if is_after { self.forward(head, body)? } else { Vec::new() };
        match fault {
            None => {}
            Some(Fault::Drop) => return Err(io::ErrorKind::ConnectionAborted.into()),
            Some(Fault::Cut) => {
                client.write_all(&answer[..answer.len() - 3])?;
                return Err(io::ErrorKind::ConnectionAborted.into());
            }
            Some(Fault::Status(status)) => {
                let headers = "content-type: text/html\r\nretry-after: 1\r\ncontent-length: 9";
                answer = format!("HTTP/1.1 {status} Fault\r\n{headers}\r\n\r\nTry later").into();
            }
            Some(Fault::Delay) => {
                let pause = self.state.lock().unwrap().random.random_range(200..3000);
                std::thread::sleep(Duration::from_millis(pause));
                if !is_after {
                    answer = self.forward(head, body)?;
                }
            }
        }
        client.write_all(&answer)
    }

    fn forward(&self, head: &[String], body: &[u8]) -> io::Result<Vec<u8>> {
        let mut upstream = TcpStream::connect(&self.upstream)?;
        upstream.write_all(&[(open_head(head) + "connection: close\r\n\r\n").as_bytes(), body].concat())?;
        let mut reader = BufReader::new(upstream);
        let head = read_head(&mut reader)?;
        let mut body = Vec::new();
        reader.read_to_end(&mut body)?;
        let mut text = open_head(&head).replacen("HTTP/1.0", "HTTP/1.1", 1);
        if header(&head, "content-length").or(header(&head, "transfer-encoding")).is_none() {
            text += &format!("content-length: {}\r\n", body.len());
        }
        Ok([(text + "\r\n").into_bytes(), body].concat())
    }
}

fn read_head(reader: &mut impl BufRead) -> io::Result<Vec<String>> {
    let lines: Vec<_> = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    if lines.is_empty() { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(lines) }
}

fn header<'a>(head: &'a [String], wanted: &str) -> Option<&'a str> {
    let mut fields = head.iter().filter_map(|line| line.split_once(':'));
    fields.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value.trim())
}

/// Without `Connection`, and without the empty line at its end.
fn open_head(head: &[String]) -> String {
    let kept = head.iter().filter(|line| !line.to_lowercase().starts_with("connection:"));
    kept.map(|line| line.clone() + "\r\n").collect()
}
