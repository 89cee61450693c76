//go:build !unix

package server

import "math"

func maxFiles() int64 { return math.MaxInt32 }
