package auth

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestFailuresHoldUpOnlyTheirOwnAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var attempts Attempts
		try := func(caller string, outcome, want error) {
			t.Helper()
			if err := attempts.Try(caller, func() error { return outcome }); !errors.Is(err, want) {
				t.Fatalf("%s got %v, want %v", caller, err, want)
			}
		}
		for i := range freeFailures {
			try(fmt.Sprintf("[2001:db8::%d]:1", i), errCredentials, errCredentials)
		}
		try("[2001:db8::ff]:2", nil, ErrTooManyAttempts)
		for range 2 * freeFailures {
			try("192.0.2.1:1", nil, nil)
		}
		time.Sleep(failureCost)
		try("[2001:db8::ff]:2", nil, nil)

		for i := range 2 * mostDebtors {
			try(fmt.Sprintf("10.0.%d.%d:1", i/256, i%256), errCredentials, errCredentials)
		}
		if len(attempts.forgiven) > mostDebtors {
			t.Errorf("%d addresses are remembered", len(attempts.forgiven))
		}
	})
}
