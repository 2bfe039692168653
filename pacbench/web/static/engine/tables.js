// The numbers of the game. A speed of n is n/16 pixels a tick.

export const TICKS_PER_SECOND = 60;
export const MAX_TICKS = 18000;
export const LIVES = 3;

export const PIXEL_COST = 32;
export const [DOT_POINTS, DOT_PAUSE] = [10, 2];
export const [ENERGIZER_POINTS, ENERGIZER_PAUSE] = [50, 7];
export const FIRST_GHOST_POINTS = 200;
export const FREEZE_TICKS = 60;

export const FRUIT_PELLETS = [70, 170];
export const [FRUIT_MIN_TICKS, FRUIT_TICK_CHOICES] = [541, 60];

export const HEAD_START_CHOICES = 240;
export const START_CLEARANCE = 8;

export const GHOST_NAMES = ["Blinky", "Pinky", "Inky", "Clyde"];
export const SEAT_X = [111, 111, 95, 127];

// Where the global counter frees Pinky and Inky, and where it hands Clyde back to his own.
export const [GLOBAL_PINKY, GLOBAL_INKY, GLOBAL_CLYDE] = [7, 17, 32];

function modeFlipsOf(number) {
  if (number === 1) return [420, 1620, 2040, 3240, 3540, 4740, 5040];
  return number <= 4 ? [420, 1620, 2040, 3240, 3540] : [300, 1500, 1800, 3000, 3300];
}

// Each table starts at level 1, and its last entry holds for all later levels.
export function levelOf(number) {
  const at = (...table) => table[Math.min(number, table.length) - 1];
  return {
    number,
    pacmanSpeed: at(16, 18, 18, 18, 20),
    pacmanFrightSpeed: at(18, 19, 19, 19, 20),
    ghostSpeed: at(15, 17, 17, 17, 19),
    blueSpeed: at(10, 11, 11, 11, 12),
    tunnelSpeed: at(8, 9, 9, 9, 10),
    elroySpeeds: [at(16, 18, 18, 18, 20), at(17, 19, 19, 19, 21)],
    frightHalfSteps: at(6, 5, 4, 3, 2, 5, 2, 2, 1, 5) * 2 * TICKS_PER_SECOND,
    elroyPellets: at(20, 30, 40, 40, 40, 50, 50, 50, 60),
    fruitPoints: at(100, 300, 500, 500, 700, 700, 1000, 1000, 2000),
    fruit: at("cherry", "strawberry", "orange", "orange", "apple", "apple", "melon", "melon", "galaxian"),
    inkyLimit: at(30, 0),
    clydeLimit: at(60, 50, 0),
    noDotTicks: at(240, 240, 240, 240, 180),
    modeFlips: modeFlipsOf(number),
  };
}
