"""Choose λ, α and γ."""
