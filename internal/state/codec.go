package state

import (
	"encoding"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/streamopt/streamopt"
)

// MaxCount bounds a counter that has no bound of its own, and leaves it room to go on counting.
const MaxCount = math.MaxInt >> 1

// A Codec moves values to or from a snapshot: each method writes *p when marshalling and sets it
// when unmarshalling. Limits are checked both ways, so that what is written can be read.
//
// The first failure sticks, and from then on reads give zero values (an Int its lower bound).
// Before using a decoded value as a length or an index, check [Codec.OK].
type Codec struct {
	buf     []byte // what has been written, or what is left to read
	reading bool
	version int
	err     error
}

// Reading reports whether the codec is unmarshalling.
func (c *Codec) Reading() bool { return c.reading }

// Version returns the version of the snapshot, for fields that older ones lack.
func (c *Codec) Version() int { return c.version }

// OK reports whether nothing has failed so far.
func (c *Codec) OK() bool { return c.err == nil }

// Failf refuses the snapshot, unless something has already.
func (c *Codec) Failf(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
}

// take consumes n bytes, or returns nil if there are fewer.
func (c *Codec) take(n int) []byte {
	if n > len(c.buf) {
		c.Failf("it ends early")
	}
	if c.err != nil {
		return nil
	}
	head := c.buf[:n]
	c.buf = c.buf[n:]
	return head
}

// Int64 moves any int64.
func (c *Codec) Int64(p *int64) {
	if !c.reading {
		c.buf = binary.AppendVarint(c.buf, *p)
		return
	}
	v, n := binary.Varint(c.buf)
	if n <= 0 {
		c.Failf("it ends early or holds a malformed number")
	}
	if *p = 0; c.take(n) != nil {
		*p = v
	}
}

// Int moves an int from lo to hi.
func (c *Codec) Int(p *int, lo, hi int) {
	v := int64(*p)
	if c.Int64(&v); v < int64(lo) || v > int64(hi) {
		c.Failf("a count or index is %d, outside %d to %d", v, lo, hi)
		v = int64(lo)
	}
	if c.reading {
		*p = int(v)
	}
}

// Uint16 moves a uint16 up to hi, in two bytes.
func (c *Codec) Uint16(p *uint16, hi uint16) {
	if !c.reading {
		c.buf = binary.LittleEndian.AppendUint16(c.buf, *p)
	} else if b := c.take(2); b != nil {
		*p = binary.LittleEndian.Uint16(b)
	}
	if *p > hi {
		c.Failf("a number is %d, over %d", *p, hi)
	}
}

// Count moves an int from 0 to MaxCount.
func (c *Codec) Count(p *int) { c.Int(p, 0, MaxCount) }

// Duration moves any duration.
func (c *Codec) Duration(p *time.Duration) { c.Int64((*int64)(p)) }

// Bool moves a bool.
func (c *Codec) Bool(p *bool) {
	v := 0
	if *p {
		v = 1
	}
	c.Int(&v, 0, 1)
	*p = v == 1
}

// Float moves any float64, NaN and the infinities included.
func (c *Codec) Float(p *float64) {
	if !c.reading {
		c.buf = binary.LittleEndian.AppendUint64(c.buf, math.Float64bits(*p))
	} else if b := c.take(8); b != nil {
		*p = math.Float64frombits(binary.LittleEndian.Uint64(b))
	} else {
		*p = 0
	}
}

// Range moves a float64 from lo to hi.
func (c *Codec) Range(p *float64, lo, hi float64) {
	if c.Float(p); !(*p >= lo && *p <= hi) {
		c.Failf("a number is %v, outside %v to %v", *p, lo, hi)
	}
}

// Float32 moves a float32 from lo to hi, in four bytes.
func (c *Codec) Float32(p *float32, lo, hi float32) {
	if !c.reading {
		c.buf = binary.LittleEndian.AppendUint32(c.buf, math.Float32bits(*p))
	} else if b := c.take(4); b != nil {
		*p = math.Float32frombits(binary.LittleEndian.Uint32(b))
	}
	if !(*p >= lo && *p <= hi) {
		c.Failf("a number is %v, outside %v to %v", *p, lo, hi)
	}
}

// Finite moves a finite float64.
func (c *Codec) Finite(p *float64) { c.Range(p, -math.MaxFloat64, math.MaxFloat64) }

// Vector moves n finite numbers, or nil.
func (c *Codec) Vector(p *[]float64, n int) { c.Ranges(p, n, -math.MaxFloat64, math.MaxFloat64) }

// Ranges moves n numbers from lo to hi, or nil.
func (c *Codec) Ranges(p *[]float64, n int, lo, hi float64) {
	if Slice(c, p, n, func(x *float64) { c.Range(x, lo, hi) }); len(*p) != 0 && len(*p) != n {
		c.Failf("a vector has %d values instead of %d", len(*p), n)
	}
}

// Bytes moves a byte slice.
func (c *Codec) Bytes(p *[]byte) {
	n := len(*p)
	if c.Int(&n, 0, streamopt.MaxSnapshotSize); c.reading {
		*p = slices.Clone(c.take(n))
	} else {
		c.buf = append(c.buf, *p...)
	}
}

// String moves a string.
func (c *Codec) String(p *string) {
	b := []byte(*p)
	c.Bytes(&b)
	*p = string(b)
}

// A Resumable has a binary form of its own, as a *rand.PCG and every optimizer do.
type Resumable interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// Nested moves a value that has a binary form of its own. When reading, it restores v at once.
func (c *Codec) Nested(v Resumable) {
	var data []byte
	if !c.reading && c.OK() {
		data, c.err = v.MarshalBinary()
	}
	if c.Bytes(&data); c.reading && c.OK() {
		c.err = v.UnmarshalBinary(data)
	}
}

// Slice moves up to limit elements, each by elem. An empty slice is read as nil.
// Memory grows only as elements are really read, whatever length the snapshot claims.
func Slice[T any](c *Codec, p *[]T, limit int, elem func(*T)) {
	n := len(*p)
	if c.Int(&n, 0, limit); c.reading {
		*p = nil
	}
	for i := 0; i < n && c.OK(); i++ {
		if c.reading {
			*p = append(*p, *new(T))
		}
		elem(&(*p)[i])
	}
}

// Space records the parameters of s, and refuses a snapshot of other ones. Names must match in
// order, and the labels that a Choice has on both sides must be at the same places. Bounds may differ.
func (c *Codec) Space(s streamopt.Space) {
	n := len(s)
	if c.Count(&n); n != len(s) {
		c.Failf("it has %d parameters, but the optimizer has %d", n, len(s))
	}
	for i := 0; i < len(s) && c.OK(); i++ {
		name, labels := s[i].Name(), labelsOf(s[i])
		savedName, saved := name, labels
		c.String(&savedName)
		Slice(c, &saved, MaxCount, c.String)
		shared := min(len(saved), len(labels))
		if savedName != name {
			c.Failf("its parameter %d is %q, but the optimizer's is %q", i, savedName, name)
		} else if (len(saved) == 0) != (len(labels) == 0) || !slices.Equal(saved[:shared], labels[:shared]) {
			c.Failf("its parameter %q has the labels %q, but the optimizer's has %q", name, saved, labels)
		}
	}
}

func labelsOf(p streamopt.Param) (labels []string) {
	if p.Kind() == streamopt.KindChoice {
		for i := range p.Len() {
			labels = append(labels, p.Format(float64(i)))
		}
	}
	return labels
}
