{
  description = "AI leaderboards that a stranger can check";

  inputs.nixpkgs.url = "github:NixOS/nixpkgs/nixos-unstable";

  outputs =
    { self, nixpkgs }:
    let
      systems = [ "x86_64-linux" "aarch64-linux" "aarch64-darwin" ];
      forEachSystem = make: nixpkgs.lib.genAttrs systems (system: make nixpkgs.legacyPackages.${system});
      workspace = (builtins.fromTOML (builtins.readFile ./Cargo.toml)).workspace.package;
    in
    {
      packages = forEachSystem (pkgs: {
        default = pkgs.rustPlatform.buildRustPackage {
          pname = "benchproof";
          inherit (workspace) version;
          src = self;
          cargoLock.lockFile = ./Cargo.lock;
          cargoBuildFlags = [ "--package" "benchproof-cli" ];
          # The tests run tasks over the host's /usr, which a Nix build does not have.
          doCheck = false;
          nativeBuildInputs = [ pkgs.installShellFiles ];
          postInstall = ''
            installShellCompletion --cmd benchproof \
              --bash <($out/bin/benchproof completions bash) \
              --fish <($out/bin/benchproof completions fish) \
              --zsh <($out/bin/benchproof completions zsh)
            $out/bin/benchproof man --output $out/share/man/man1
          '';
          meta = {
            description = "AI leaderboards that a stranger can check";
            license = with pkgs.lib.licenses; [ asl20 mit ];
            mainProgram = "benchproof";
          };
        };
      });

      devShells = forEachSystem (pkgs: {
        default = pkgs.mkShell {
          packages = with pkgs; [ cargo clippy git mypy python3 ruff rustc rustfmt ];
        };
      });
    };
}
