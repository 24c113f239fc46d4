// Package manual tests hosts that are enrolled over SSH, against a real sshd.
package manual
