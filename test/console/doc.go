// Package console drives the web console of real brokers in headless Chromium, which must be on the PATH.
//
// With ESCROWMQ_SCREENSHOTS set to a folder, the tests leave a picture there of each page that they look at.
package console
