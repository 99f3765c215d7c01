"""The former name of `satisfit.learning.constraints.shuffling`."""

from satisfit.learning.constraints.shuffling import Shuffler as Shuffler
