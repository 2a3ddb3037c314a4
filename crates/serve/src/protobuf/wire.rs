//! Protobuf's wire format, which needs no schema.

const CUT_SHORT: &str = "unexpected EOF";
const WRONG_TYPE: &str = "proto: wrong wireType for a field";

// The wire types, which are the three lowest bits of a field's tag.
const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const LENGTH_DELIMITED: u64 = 2;
const FIXED_32: u64 = 5;

/// A field's value.
#[derive(Clone, Copy)]
pub(super) enum Wire<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

/// A message's fields with their numbers, in the order that they were written.
pub(super) struct Message<'a>(Vec<(u64, Wire<'a>)>);

impl<'a> Message<'a> {
    pub(super) fn read(mut bytes: &'a [u8]) -> Result<Self, String> {
        let rest = &mut bytes;
        let mut fields = Vec::new();
        while !rest.is_empty() {
            let tag = varint(rest)?;
            let number = tag >> 3;
            if number == 0 {
                return Err("proto: illegal tag 0".to_owned());
            }
            let wire = match tag & 7 {
                VARINT => Wire::Number(varint(rest)?),
                FIXED_64 => Wire::Number(little_endian(take(rest, 8)?)),
                FIXED_32 => Wire::Number(little_endian(take(rest, 4)?)),
                LENGTH_DELIMITED => {
                    let length = varint(rest)?;
                    Wire::Bytes(take(rest, length)?)
                }
                other => return Err(format!("proto: illegal wireType {other}")),
            };
            fields.push((number, wire));
        }
        Ok(Self(fields))
    }

    pub(super) fn fields(&self) -> &[(u64, Wire<'a>)] {
        &self.0
    }

    pub(super) fn all(&self, number: u64) -> impl Iterator<Item = Wire<'a>> {
        self.0.iter().filter(move |(own, _)| *own == number).map(|(_, wire)| *wire)
    }

    pub(super) fn last(&self, number: u64) -> Option<Wire<'a>> {
        self.all(number).last()
    }

    /// Empty if the field is absent.
    pub(super) fn bytes(&self, number: u64) -> Result<&'a [u8], String> {
        self.last(number).map_or(Ok(&[]), Wire::bytes)
    }

    /// Zero if the field is absent.
    pub(super) fn number(&self, number: u64) -> Result<u64, String> {
        self.last(number).map_or(Ok(0), Wire::number)
    }
}

impl<'a> Wire<'a> {
    pub(super) fn bytes(self) -> Result<&'a [u8], String> {
        if let Self::Bytes(bytes) = self { Ok(bytes) } else { Err(WRONG_TYPE.to_owned()) }
    }

    pub(super) fn number(self) -> Result<u64, String> {
        if let Self::Number(number) = self { Ok(number) } else { Err(WRONG_TYPE.to_owned()) }
    }

    pub(super) fn message(self) -> Result<Message<'a>, String> {
        Message::read(self.bytes()?)
    }

    /// The numbers of a packed list.
    pub(super) fn unpack(self) -> Result<Vec<Self>, String> {
        let mut rest = self.bytes()?;
        let mut numbers = Vec::new();
        while !rest.is_empty() {
            numbers.push(Self::Number(varint(&mut rest)?));
        }
        Ok(numbers)
    }
}

fn varint(rest: &mut &[u8]) -> Result<u64, String> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = take(rest, 1)?[0];
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(number);
        }
    }
    Err("proto: integer overflow".to_owned())
}

fn little_endian(bytes: &[u8]) -> u64 {
    let mut padded = [0; 8];
    padded[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(padded)
}

fn take<'a>(rest: &mut &'a [u8], length: u64) -> Result<&'a [u8], String> {
    let length = usize::try_from(length).unwrap_or(usize::MAX);
    rest.split_off(..length).ok_or_else(|| CUT_SHORT.to_owned())
}
