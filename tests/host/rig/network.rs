//! A bad network: a TCP proxy on loopback that is slow, has large buffers, and cuts its connections.

use std::{
    collections::VecDeque,
    io::{ErrorKind, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    ops::RangeInclusive,
    sync::Arc,
    time::{Duration, Instant},
};

use daymark::Controller;
use parking_lot::Mutex;

use super::Rig;

const PACKET: usize = 1460;
const TICK: Duration = Duration::from_millis(4);
/// What a connection may have on its way in one direction. Beyond this, its sender's socket fills up.
const BUFFER: usize = 256 << 10;
const UP: usize = 0;
const DOWN: usize = 1;

#[derive(Clone, Copy)]
pub struct Speed {
    pub round_trip: Duration,
    /// In each direction, shared by all connections.
    pub bytes_per_second: f64,
}

impl Speed {
    /// A phone on a train.
    pub const TRAIN: Self = Self { round_trip: Duration::from_millis(300), bytes_per_second: 50e3 };
    /// For counting bytes, or cutting, without the wait.
    pub const FAST: Self = Self { round_trip: Duration::ZERO, bytes_per_second: 100e6 };
}

#[derive(Clone, Copy)]
pub enum Cut {
    Reset,
    /// Nothing more arrives, and neither end is told.
    Silence,
}

/// The proxy runs on its own thread, because tests block on commands. It stops when this is dropped.
pub struct Network {
    /// Where devices connect, such as `127.0.0.1:4000`.
    pub address: String,
    state: Arc<Mutex<State>>,
}

struct State {
    speed: Speed,
    connections: Vec<[Flow; 2]>,
    /// The sockets of silenced connections, which must stay open.
    silenced: Vec<[Flow; 2]>,
    allowance: [f64; 2],
    carried: [u64; 2],
    schedule: Option<Schedule>,
    /// The bytes between resets, and the count at the last one.
    resets: Option<(u64, u64)>,
    cuts: usize,
}

struct Schedule {
    random: fastrand::Rng,
    every_ms: RangeInclusive<u64>,
    only: Option<Cut>,
    next: Instant,
}

/// One direction of one connection.
struct Flow {
    from: TcpStream,
    to: TcpStream,
    /// Nothing leaves before this time, which is when the connection's handshake ends.
    opens: Instant,
    waiting: VecDeque<u8>,
    /// Packets that have left, and when each arrives.
    flying: VecDeque<(Instant, Vec<u8>)>,
    ended: bool,
}

impl Network {
    /// Starts the proxy in front of a running host.
    pub fn before(rig: &Rig, speed: Speed) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let host = rig.address();
        let state = Arc::new(Mutex::new(State {
            speed,
            connections: Vec::new(),
            silenced: Vec::new(),
            allowance: [0.0; 2],
            carried: [0; 2],
            schedule: None,
            resets: None,
            cuts: 0,
        }));
        let running = Arc::downgrade(&state);
        std::thread::spawn(move || {
            let mut ticked = Instant::now();
            while let Some(state) = running.upgrade() {
                let now = Instant::now();
                while let Ok((device, _)) = listener.accept() {
                    TcpStream::connect(&host).into_iter().for_each(|host| state.lock().join(&device, &host));
                }
                state.lock().tick(now, now - ticked);
                ticked = now;
                std::thread::sleep(TICK);
            }
        });
        Self { address, state }
    }

    /// Pairs a device through this network, as `daymark connect` does. Commands then take `--host train`.
    pub fn pair(&self, rig: &Rig) {
        let invitation = rig.field(&["pair"], "url");
        let fragment = invitation.split_once('#').unwrap().1;
        rig.cli(&["connect", &format!("http://{}/#{fragment}", self.address), "--name", "train"]);
    }

    /// Opens a new tunnel for the device that [`Self::pair`] paired.
    pub async fn controller(&self, rig: &Rig) -> Result<Controller, daymark::Error> {
        Controller::named(&rig.path("data"), "train").await
    }

    pub fn set_speed(&self, speed: Speed) {
        self.state.lock().speed = speed;
    }

    /// Cuts the connections that are open now. New ones work.
    pub fn cut(&self, how: Cut) {
        self.state.lock().cut(how);
    }

    /// Cuts again and again, in either way unless `only` names one. A seed always gives the same cuts.
    /// The bad link is [`Speed::TRAIN`] with a cut every `10_000..=20_000` ms.
    pub fn cut_repeatedly(&self, seed: u64, every_ms: RangeInclusive<u64>, only: Option<Cut>) {
        let mut random = fastrand::Rng::with_seed(seed);
        let next = Instant::now() + Duration::from_millis(random.u64(every_ms.clone()));
        self.state.lock().schedule = Some(Schedule { random, every_ms, only, next });
    }

    /// Resets the connections each time that so many more bytes have been carried.
    pub fn reset_every(&self, bytes: u64) {
        self.state.lock().resets = Some((bytes, 0));
    }

    pub fn cuts(&self) -> usize {
        self.state.lock().cuts
    }

    /// The bytes that have reached the host.
    pub fn uploaded(&self) -> u64 {
        self.state.lock().carried[UP]
    }

    /// The bytes that have reached devices.
    pub fn downloaded(&self) -> u64 {
        self.state.lock().carried[DOWN]
    }
}

impl State {
    fn join(&mut self, device: &TcpStream, host: &TcpStream) {
        for socket in [device, host] {
            socket.set_nonblocking(true).unwrap();
            let _ = socket.set_nodelay(true);
        }
        let flow = |from: &TcpStream, to: &TcpStream| Flow {
            from: from.try_clone().unwrap(),
            to: to.try_clone().unwrap(),
            opens: Instant::now() + self.speed.round_trip,
            waiting: VecDeque::new(),
            flying: VecDeque::new(),
            ended: false,
        };
        self.connections.push([flow(device, host), flow(host, device)]);
    }

    fn cut(&mut self, how: Cut) {
        self.cuts += 1;
        match how {
            Cut::Silence => self.silenced.append(&mut self.connections),
            Cut::Reset => {
                for flow in self.connections.drain(..).flatten() {
                    // With no linger, closing a socket resets it.
                    let _ = rustix::net::sockopt::set_socket_linger(&flow.from, Some(Duration::ZERO));
                }
            }
        }
    }

    fn tick(&mut self, now: Instant, elapsed: Duration) {
        if let Some(schedule) = self.schedule.as_mut().filter(|schedule| schedule.next <= now) {
            let how = schedule.only.unwrap_or(if schedule.random.bool() { Cut::Reset } else { Cut::Silence });
            schedule.next = now + Duration::from_millis(schedule.random.u64(schedule.every_ms.clone()));
            self.cut(how);
        }
        for way in [UP, DOWN] {
            self.connections.iter_mut().for_each(|flows| flows[way].fill());
            self.allowance[way] += elapsed.as_secs_f64() * self.speed.bytes_per_second;
            self.transmit(way, now);
            self.carried[way] +=
                self.connections.iter_mut().map(|flows| flows[way].deliver(now)).sum::<u64>();
        }
        self.connections.retain(|flows| !flows.iter().all(Flow::is_finished));
        let carried = self.carried[UP] + self.carried[DOWN];
        if let Some((every, _)) = self.resets.filter(|(every, last)| carried > last + every) {
            self.resets = Some((every, carried));
            self.cut(Cut::Reset);
        }
    }

    /// Connections take turns, a packet each. Within a connection nothing overtakes.
    fn transmit(&mut self, way: usize, now: Instant) {
        while self.allowance[way] > 0.0 {
            let mut sent = 0;
            for flow in self.connections.iter_mut().map(|flows| &mut flows[way]) {
                let length = flow.waiting.len().min(PACKET);
                if length > 0 && flow.opens <= now {
                    let packet = flow.waiting.make_contiguous()[..length].to_vec();
                    flow.waiting.drain(..length);
                    flow.flying.push_back((now + self.speed.round_trip / 2, packet));
                    sent += length;
                }
            }
            // An idle link saves nothing up.
            self.allowance[way] = if sent == 0 { 0.0 } else { self.allowance[way] - sent as f64 };
        }
    }
}

impl Flow {
    fn fill(&mut self) {
        let mut bytes = [0; 16 << 10];
        while !self.ended && self.waiting.len() + self.flying.len() * PACKET < BUFFER {
            match self.from.read(&mut bytes) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Ok(0) | Err(_) => self.ended = true,
                Ok(length) => self.waiting.extend(&bytes[..length]),
            }
        }
    }

    /// Returns how many bytes arrived.
    fn deliver(&mut self, now: Instant) -> u64 {
        let mut delivered = 0;
        while let Some((_, packet)) = self.flying.front_mut().filter(|(arrives, _)| *arrives <= now) {
            match self.to.write(packet) {
                Ok(length) => {
                    delivered += length as u64;
                    packet.drain(..length);
                    self.flying.pop_front_if(|(_, packet)| packet.is_empty());
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(_) => {
                    self.ended = true;
                    self.waiting.clear();
                    self.flying.clear();
                }
            }
        }
        if self.is_finished() {
            let _ = self.to.shutdown(Shutdown::Write);
        }
        delivered
    }

    fn is_finished(&self) -> bool {
        self.ended && self.waiting.is_empty() && self.flying.is_empty()
    }
}
