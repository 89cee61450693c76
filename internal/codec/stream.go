package codec

import "io"

// streamBytes is about how much Stream writes at a time.
const streamBytes = 1 << 20

type stream struct {
	to       io.Writer
	checksum uint32 // of what has been written
	err      error
}

// Stream writes what Encode and AppendChecksum would make of a layout, without having it all in memory.
func Stream(to io.Writer, seed uint32, layout func(*Codec)) error {
	s := &stream{to: to, checksum: seed}
	c := Codec{stream: s}
	layout(&c)
	s.write(AppendChecksum(c.buffer, 0, s.checksum))
	return s.err
}

// write returns the buffer, emptied.
func (s *stream) write(buffer []byte) []byte {
	if s.err == nil {
		s.checksum = Checksum(s.checksum, buffer)
		_, s.err = s.to.Write(buffer)
	}
	return buffer[:0]
}
