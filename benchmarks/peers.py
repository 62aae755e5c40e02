"""Runs the Python peers for the benchmark: one JSON request per line in, one JSON reply per line out."""

import json
import math
import os
import platform
import sys
import time
import warnings

for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[name] = "1"  # read when the libraries load

import numpy as np
import optuna
import sklearn
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel

warnings.simplefilter("ignore")
optuna.logging.set_verbosity(optuna.logging.ERROR)

SMOOTHNESS = [2.5, 1.5, 0.5, math.inf]  # in the order of gpucb.Family


class Peers:
    """Each method answers the request of its name."""

    def versions(self):
        return {"Text": f"Python {platform.python_version()}, scikit-learn {sklearn.__version__}, Optuna {optuna.__version__}"}

    def load(self, x, y, queries, family, scales, noise):
        self.x, self.y, self.queries, self.noise = np.array(x), np.array(y), np.array(queries), noise
        nu, bounds = SMOOTHNESS[family], (1e-5, 1e5)
        self.kernel = ConstantKernel(1.0, bounds) * (RBF(scales, bounds) if nu == math.inf else Matern(scales, bounds, nu))
        return self.condition()

    def condition(self):
        self.gp = GaussianProcessRegressor(self.kernel, alpha=self.noise, optimizer=None).fit(self.x, self.y)
        return {"Likelihood": self.gp.log_marginal_likelihood_value_}

    def fit(self):
        kernel = self.kernel + WhiteKernel(self.noise, (self.noise * 1e-5, self.noise * 1e5))
        return {"Likelihood": GaussianProcessRegressor(kernel).fit(self.x, self.y).log_marginal_likelihood_value_}

    def predict(self):
        mean, deviation = self.gp.predict(self.queries, return_std=True)
        return {"Mean": mean, "Deviation": deviation}

    def begin(self, sampler, seed, starts, params, objectives, constrained):
        options = {"seed": seed, "constraints_func": (lambda trial: [trial.user_attrs["excess"]]) if constrained else None}
        samplers = optuna.samplers
        build = {
            "gp": lambda: samplers.GPSampler(n_startup_trials=starts, **options),
            "tpe": lambda: samplers.TPESampler(n_startup_trials=starts, **options),
            "grouped": lambda: samplers.TPESampler(n_startup_trials=starts, multivariate=True, group=True, **options),
            "nsga": lambda: samplers.NSGAIISampler(population_size=starts, **options),
        }[sampler]
        self.study = optuna.create_study(sampler=build(), directions=["minimize"] * objectives)
        # The GP would draw a conditional parameter at random, so it gets all of them in every trial.
        self.params, self.flat = params, sampler == "gp"
        return {}

    def ask(self):
        self.trial, theta = self.study.ask(), []
        for i, p in enumerate(self.params):
            name, lo, hi = f"x{i}", p["Lo"], p["Hi"]
            if p["When"] and not self.flat and theta[p["When"][0]] != p["When"][1]:
                theta.append(lo)
            elif p["Kind"] == "choice":
                theta.append(self.trial.suggest_categorical(name, range(hi + 1)))
            elif p["Kind"] == "float":
                theta.append(self.trial.suggest_float(name, lo, hi))
            else:
                theta.append(self.trial.suggest_int(name, lo, hi, log=p["Kind"] == "logint"))
        return {"Theta": theta}

    def tell(self, costs, excess):
        self.trial.set_user_attr("excess", excess)
        self.study.tell(self.trial, costs)
        return {}


def main():
    peers = Peers()
    for line in sys.stdin:
        request = json.loads(line)
        began = time.process_time()
        reply = getattr(peers, request["Method"])(**(request["Arguments"] or {}))
        reply["CPU"] = round(1e9 * (time.process_time() - began))
        print(json.dumps(reply, default=np.ndarray.tolist), flush=True)


if __name__ == "__main__":
    main()
