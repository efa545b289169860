//! Counts what a JSON body holds as it arrives, since parsing it can take 100 times its size.
//!
//! It judges no syntax: the parser stops at the first fault, and the counts are right up to there.

/// At least what each takes once parsed and checked: an item of a batch, any other object, and any
/// other item of a list.
const ITEM_BYTES: usize = 320;
const OBJECT_BYTES: usize = 128;
const VALUE_BYTES: usize = 48;
/// The most that a byte can become, in a batch of `{},`.
pub const WORST_GROWTH: usize = ITEM_BYTES / 3 + 3;

const _: () = assert!(size_of::<aoi_formats::EntitySpec>() <= ITEM_BYTES);

#[derive(Clone, Default)]
pub struct ListCounter {
    /// How many bytes it has seen.
    pub len: usize,
    /// How many items the body's own lists have, such as `remove` and `upsert`.
    pub items: usize,
    parsed_bytes: usize,
    depth: usize,
    /// A bit for each open bracket, with the innermost lowest: 1 for a list, 0 for an object.
    open: u64,
    expects_item: bool,
    in_string: bool,
    is_escaped: bool,
}

impl ListCounter {
    /// Goes on with the part of `body` that it has not seen.
    pub fn catch_up(&mut self, body: &[u8]) {
        body[self.len..].iter().for_each(|&byte| self.count(byte));
        self.len = body.len();
    }

    /// With two copies of the text: one in the parsed strings, and one in the store's record.
    pub fn parsed_bytes(&self) -> usize {
        self.parsed_bytes + 2 * self.len
    }

    fn count(&mut self, byte: u8) {
        if self.in_string {
            self.in_string = self.is_escaped || byte != b'"';
            self.is_escaped = !self.is_escaped && byte == b'\\';
            return;
        }
        if byte.is_ascii_whitespace() {
            return;
        }
        let starts_item = std::mem::take(&mut self.expects_item) && byte != b']';
        let is_outermost = starts_item && self.depth == 2;
        self.items += usize::from(is_outermost);
        self.parsed_bytes += match byte {
            b'{' if is_outermost => ITEM_BYTES,
            b'{' => OBJECT_BYTES,
            _ => VALUE_BYTES * usize::from(starts_item),
        };
        match byte {
            b'"' => self.in_string = true,
            b'[' | b'{' => {
                self.expects_item = byte == b'[';
                self.open = (self.open << 1) | u64::from(self.expects_item);
                self.depth += 1;
            }
            b']' | b'}' => {
                self.open >>= 1;
                self.depth = self.depth.saturating_sub(1);
            }
            b',' => self.expects_item = self.open & 1 == 1,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_items_of_the_outermost_lists_count_however_the_body_is_cut() {
        for (body, items) in [
            (r#"{"remove":[ ],"upsert":[]}"#, 0),
            (r#"{"tick":1,"remove":[1 , 2],"upsert":[{"id":1,"rules":{"hide":[1,2,3]}},{}]}"#, 4),
            (r#"{"remove":["a,b","],[\",","\\","{"]}"#, 4),
        ] {
            let mut counter = ListCounter::default();
            (0..=body.len()).for_each(|end| counter.catch_up(&body.as_bytes()[..end]));
            assert_eq!(counter.items, items, "{body}");
            assert!(counter.parsed_bytes() <= WORST_GROWTH * body.len());
        }
    }
}
