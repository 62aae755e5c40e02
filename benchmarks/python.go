package main

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

//go:embed peers.py
var peersScript string

// A python is a running peers.py.
type python struct {
	cmd     *exec.Cmd
	input   io.WriteCloser
	replies *json.Decoder
}

// A reply holds whichever of these figures the request produces.
type reply struct {
	CPU             time.Duration // spent in the peer's own code, without the messages
	Text            string
	Likelihood      float64
	Mean, Deviation []float64
	Theta           []float64
}

// arguments are the keyword arguments of a Python method.
type arguments map[string]any

func startPython(path string) (*python, error) {
	cmd := exec.Command(path, "-c", peersScript)
	cmd.Stderr = os.Stderr
	input, inErr := cmd.StdinPipe()
	output, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	return &python{cmd, input, json.NewDecoder(output)}, cmd.Start()
}

func (p *python) call(method string, args arguments) (r reply, err error) {
	request := struct {
		Method    string
		Arguments arguments
	}{method, args}
	if err = json.NewEncoder(p.input).Encode(request); err == nil {
		err = p.replies.Decode(&r)
	}
	if err != nil {
		err = fmt.Errorf("the Python peers did not answer %q (they need optuna, scikit-learn, scipy and pytorch): %w", method, err)
	}
	return r, err
}

func (p *python) close() error { return errors.Join(p.input.Close(), p.cmd.Wait()) }
