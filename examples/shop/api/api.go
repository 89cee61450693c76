// Package api holds the Thrift definition of the shop's services and, in kitex_gen, the code made from it.
package api

//go:generate go tool kitex -module github.com/escrowmq/escrowmq -thrift no_default_serdes -thrift no_processor shop.thrift
